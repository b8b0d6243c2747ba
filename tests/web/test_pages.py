"""In Chromium, on a phone's screen and a desktop's."""

import re
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from facade_photos import query_photo
from PIL import ExifTags, Image
from planted import HERE
from playwright.sync_api import expect
from store import street
from web.serving import AT_THE_STREET, FACTS, TOKEN, east_and_heading, footprints

import garosu

STRANGER = 5
MARKUP = "<img src=x onerror=alert(1)><b>Inn</b>"


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def offer(page, photo, name="a.jpg"):
    with page.expect_file_chooser() as choice:
        page.get_by_role("button", name="Choose a photo").click()
    choice.value.set_files(file(name, photo))


def expect_heading(page, words):
    expect(page.locator("#answer h1")).to_have_text(words)


def visit(page, server, seed, heading):
    page.goto(server.url)
    offer(page, query_photo(seed))
    expect_heading(page, heading)


def operate(page, server):
    page.goto(f"{server.url}/operator#token={TOKEN}")
    expect(page.locator("#summary")).to_contain_text("recognisable")


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


@pytest.fixture
def queries(shared_server, monkeypatch):
    """The photo and the options of each that reaches the database."""
    seen, recognize = [], shared_server.database.recognize

    def spy(photo, **options):
        seen.append((photo, options))
        return recognize(photo, **options)

    monkeypatch.setattr(shared_server.database, "recognize", spy)
    return seen


def test_a_building_is_named_outlined_and_shown_with_its_credit(page, shared_server, queries):
    page.context.grant_permissions(["geolocation"])
    page.context.set_geolocation({"latitude": HERE.lat, "longitude": HERE.lon, "accuracy": 90})
    visit(page, shared_server, street.FRONT, FACTS["name"])
    for words in (FACTS["address"], re.compile(r"9\d% sure"), "© Drive Ltd, May 2020"):
        expect(page.locator("#answer")).to_contain_text(words)
    expect(page.get_by_role("link", name="hall.example")).to_have_attribute("href", FACTS["url"])
    page.locator(".candidate img").first.evaluate("image => image.decode()")
    assert (
        page.locator("#outline").bounding_box()["width"]
        > 0.7 * page.locator("#picture").bounding_box()["width"]
    )
    assert (queries[0][1]["position"], queries[0][1]["radius_m"]) == (HERE, 90)

    press(page, "Building opposite")
    expect_heading(page, "Building opposite")
    expect(page.locator(".badge")).to_contain_text("probably not")


def test_neighbours_are_outlined_and_named_with_where_the_photo_was_taken(page, shared_server, monkeypatch):
    strip = np.array([[0.9, 0], [1, 0], [1, 1], [0.9, 1]], np.float32)
    neighbour = garosu.BuildingInPhoto("next", strip, 0.1, {"name": "<b>Bakery"})
    camera = garosu.CameraPose(37.52, 127.02, 44.6, 10, 60, 0.4, 0.5)
    answer = shared_server.database.recognize(query_photo(street.FRONT))
    answer = replace(answer, buildings=(answer.buildings[0], neighbour), camera=camera)
    monkeypatch.setattr(shared_server.database, "recognize", lambda *_, **__: answer)
    page.goto(shared_server.url)
    page.uncheck("#use-position")
    offer(page, query_photo(street.FRONT))
    expect(page.locator(".neighbours li")).to_have_text(["<b>Bakery"])
    expect(page.locator(".camera")).to_contain_text("127.020000, to within 1 m, facing north-east (45°)")
    picture = page.locator("#picture").bounding_box()
    for drawn in ("#neighbours polygon", "#labels span"):
        assert page.locator(drawn).bounding_box()["x"] > picture["x"] + 0.8 * picture["width"]


def test_a_dropped_photo_is_turned_upright_shrunk_and_placed_by_its_own_position(
    page, shared_server, queries
):
    upright, exif, content = Image.open(BytesIO(query_photo(street.FRONT))), Image.Exif(), BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 30.0, 36.0), 3: "E", 4: (151.0, 15.0, 0.0)}
    large = upright.resize((1600, 1600 * upright.height // upright.width))
    large.rotate(90, expand=True).save(content, "JPEG", exif=exif, quality=40)
    page.goto(shared_server.url)
    page.evaluate(
        """hex => {
            const dataTransfer = new DataTransfer();
            const bytes = Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
            dataTransfer.items.add(new File([bytes], "a.jpg"));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        content.getvalue().hex(),
    )
    expect_heading(page, FACTS["name"])
    ((photo, options),) = queries
    assert (max(photo.size), photo.metadata.position) == (1280, None)
    assert (options["position"].lat, options["position"].lon) == pytest.approx((-33.51, 151.25))


def test_an_unknown_building_and_a_bad_file_say_what_to_try(page, shared_server, queries):
    page.context.grant_permissions(["geolocation"])
    page.context.set_geolocation({"latitude": HERE.lat, "longitude": HERE.lon})
    visit(page, shared_server, STRANGER, "Not recognised")
    expect(page.locator("#answer")).to_contain_text("Step back")
    expect(page.locator("#outline")).to_have_attribute("points", "")
    press(page, "Search everywhere")
    expect_heading(page, "Not recognised")
    assert [options["use_gps"] for _, options in queries] == [True, False]

    offer(page, b"words", "<b>notes.jpg")
    expect(page.get_by_role("alert")).to_contain_text("<b>notes.jpg: not an image")
    expect(page.locator("#photo")).to_be_hidden()


def test_a_wrong_token_is_said_to_be_wrong(page, serve, shared_server):
    server = serve(shared_server.database, recognize_token="visitors")
    visit(page, server, street.FRONT, "This service needs a token")
    for path, right, button, success in [
        (None, "visitors", "Continue", FACTS["address"]),
        ("/operator", TOKEN, "Sign in", "2 of 3 buildings recognisable"),
    ]:
        if path:
            page.goto(server.url + path)
        page.get_by_label("Token").fill("wröng€")
        press(page, button)
        expect(page.get_by_role("alert")).to_have_text("That token is wrong.")
        expect(page.get_by_text(success)).to_be_hidden()
        page.get_by_label("Token").fill(right)
        press(page, button)
        expect(page.get_by_text(success)).to_be_visible()


def test_what_an_operator_adds_is_recognised_until_it_is_removed(page, serve, db):
    server = serve(db)
    operate(page, server)
    assert "token" not in page.url
    press(page, "Add", "tab")
    page.locator("#add-site [type=file]").set_input_files(file("street.geojson", footprints("front")))
    press(page, "Dry run")
    expect(page.locator("#add-site")).to_contain_text("1 added")
    assert not db.buildings()
    press(page, "Import site")
    expect(page.locator("#add-site")).to_contain_text("Imported street.geojson")

    row = "{lat},{lon},0\n".format(**AT_THE_STREET)
    table = f"image,lat,lon,heading\ndrive/p,{row}broken.jpg,{row}absent.jpg,{row}".encode()
    files = {"p.jpg": street.panorama_file("front", "opposite"), "broken.jpg": b"x", "drive.csv": table}
    page.locator("#add-captures [type=file]").set_input_files([file(*pair) for pair in files.items()])
    press(page, "Add images")
    for words in ("2 of 2 done", "1 added", "1 failed", "broken.jpg: not an image", "Left out: 1 row"):
        expect(page.locator("#add-captures")).to_contain_text(words)
    press(page, "Jobs 1", "tab")
    expect(page.locator("#jobs")).to_contain_text("broken.jpg: not an image")
    visit(page, server, street.FRONT, "Building front")

    operate(page, server)
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "front")
    press(page, "Remove building")
    expect(page.get_by_role("button", name="Restore building")).to_be_visible()
    press(page, "Remove", "tab")
    page.get_by_label("Within the map").check()
    press(page, "Remove captures")
    expect(page.get_by_role("status")).to_have_text("Removed 1 capture.")
    visit(page, server, street.FRONT, "Not recognised")


def test_markup_and_script_links_stay_text(page, serve, street_db):
    server = serve(street_db, credit=MARKUP)
    operate(page, server)
    press(page, FACTS["name"])
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Link").fill(" JavaScript:alert(1)")
    press(page, "Save facts")
    expect(page.locator("#details h2")).to_have_text(MARKUP)
    page.get_by_label("Find").fill("inn")
    expect(page.locator(".choice")).to_contain_text([MARKUP])
    assert page.locator("aside :is(b, img)").count() == 0

    visit(page, server, street.FRONT, MARKUP)
    expect(page.locator(".credit")).to_contain_text(MARKUP)
    page.get_by_text("More facts").click()
    expect(page.get_by_text("JavaScript:alert(1)")).to_be_visible()
    assert page.locator("#answer :is(a, b, img[src=x])").count() == 0


def test_the_map_colours_by_coverage_and_a_panorama_on_it_can_be_aligned(page, serve, street_db):
    operate(page, serve(street_db))
    box = page.locator("#map").bounding_box()

    def north_of_camera(north_m):
        """The map is centred on the street, which runs from 16 m south to 22 m north, at zoom 19."""
        pixels_per_m = 2**19 * 256 / 360 / HERE.metres_per_degree()[0]
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2 - (north_m - 3) * pixels_per_m

    screen = Image.open(BytesIO(page.screenshot())).convert("RGB")
    seen, unseen = (screen.getpixel(north_of_camera(north_m)) for north_m in (14, 20))
    assert unseen == (0xC4, 0xC6, 0xC0)
    assert max(seen) - min(seen) > 50
    page.mouse.click(*north_of_camera(20))
    expect(page.locator("#details h2")).to_have_text("Building behind")

    page.mouse.click(*north_of_camera(0))
    press(page, "Align masks")
    with page.expect_response(re.compile(r"preview.*heading_deg=0\.5&east_m=-0\.25")):
        press(page, "Increase heading")
        press(page, "Decrease east")
    expect(page.locator(".panorama")).to_have_attribute("aria-busy", "false")
    assert page.locator(".panorama img").evaluate("image => image.naturalWidth") > 1000
    assert street_db.pose_of("p").heading_deg == 0
    press(page, "Save pose")
    expect(page.get_by_role("status")).to_contain_text("Saved the pose")
    assert east_and_heading(street_db) == pytest.approx((-0.25, 0.5), abs=1e-6)


def test_the_reference_lists_every_call(page, shared_server):
    paths = shared_server.visitor.ok("GET", "/openapi.json")["paths"]
    assert "default-src 'none'" in page.goto(f"{shared_server.url}/docs").headers["content-security-policy"]
    expect(page.locator("details")).to_have_count(sum(map(len, paths.values())))
    expect(page.locator("pre").first).to_have_text(f"curl -F image=@FILE {shared_server.url}/v1/recognize")
