import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("photos")


def listed(cli, *flags):
    return [line["id"] for line in cli("list", "--json", *flags).lines]


def test_query_prints_one_json_line_for_each_image_in_order(cli):
    Path("broken.jpg").write_bytes(b"not an image")
    Image.new("L", (400, 300)).save("blank.png")
    images = ["query-1.jpg", "broken.jpg", "blank.png", "missing.jpg", "query-0.jpg"]
    first, broken, blank, missing, last = lines = cli("query", *images, "--json", "--top", 2, status=1).lines
    assert [line["image"] for line in lines] == images
    assert (first["building_id"], last["building_id"], blank["building_id"]) == ("b1", "b0", None)
    assert broken.keys() == missing.keys() == {"image", "error"}
    assert 0.5 < first["confidence"] <= 1
    assert first["timings_ms"]["total"] > 0
    best, second = first["candidates"]
    assert (best["building_id"], best["capture_id"]) == ("b1", "c1")
    assert best["score"] > second["score"]


def test_query_searches_near_the_position_given(cli):
    def found(*flags):
        (line,) = cli("query", "query-0.jpg", "--json", *flags).lines
        return sorted(candidate["building_id"] for candidate in line["candidates"])

    assert found("--lat", 10, "--lon", -179.9) == ["b1"]
    assert (
        found("--lat", 10, "--lon", -179.9, "--no-gps") == found("--lat", 0, "--lon", 0) == ["b0", "b1", "b2"]
    )


def test_query_draws_each_photo_beside_its_match(cli):
    assert "query-1.jpg: b1 (confidence" in cli("query", "query-0.jpg", "query-1.jpg", "--draw", "m.png").out
    for name in ("m-1.png", "m-2.png"):
        with Image.open(name) as drawing:
            assert drawing.width > drawing.height


def test_add_reports_a_bad_file_and_goes_on(cli):
    arguments = "add", "missing.jpg", "reference-3.jpg", "--building", "b3"
    result = cli(*arguments, status=1)
    assert result.out == "2 captures: 1 added, 1 failed\n"
    assert result.err.startswith("error: missing.jpg: no such file")
    assert [line["status"] for line in cli(*arguments, "--json", status=1).lines] == ["failed", "unchanged"]


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        (["--collection", "new"], ["c1", "c2"]),
        (["--before", "2021-01-01"], ["c0"]),
        (["--bbox", "179,9,-179,11"], ["c0", "c1"]),
        (["--bbox", "-180,9,0,11", "--collection", "new"], ["c1"]),
        (["--building", "b2"], ["c2"]),
    ],
)
def test_remove_takes_what_list_shows(cli, flags, chosen):
    assert cli("remove", *flags, "--dry-run").out.startswith("Would remove")
    assert listed(cli, *flags) == chosen
    cli("remove", *flags)
    assert listed(cli) == [id_ for id_ in ("c0", "c1", "c2") if id_ not in chosen]


def test_remove_takes_ids_and_file_names(cli):
    assert cli("remove", "--capture", "c0", "--capture", "reference-2.jpg").out == "Removed 2 captures\n"
    assert cli("list").out.splitlines()[1].split()[:3] == ["c1", "reference-1.jpg", "b1"]


def test_list_and_coverage_count_a_photo_as_one_view(cli):
    assert max(line["descriptors"] for line in cli("list", "--json").lines) == 2
    assert [line.split()[3] for line in cli("list").out.splitlines()] == ["views", "1", "1", "1"]
    cli("coverage", "-o", "c.geojson")
    features = json.loads(Path("c.geojson").read_text())["features"]
    assert [feature["properties"]["views"] for feature in features] == [1, 1, 1]


def test_eval_counts_right_and_wrong_answers(cli):
    Path("truth.csv").write_text("image,building_id\nquery-0.jpg,b0\nquery-1.jpg,b2\n")
    (scores,) = cli("eval", "truth.csv", "--json").lines
    assert (scores["queries"], scores["recall@1"], scores["wrong"]) == (2, 0.5, 0.5)
    assert (scores["view_recall@1"], scores["recall@3"]) == (0.5, 1)
    assert scores["intervals"]["recall@1"] == [0.0945, 0.9055]
    assert scores["stages"]["verify"]["photos"] == 2
    assert "0.500 (0.095 to 0.905)" in cli("eval", "truth.csv").out


def test_eval_draws_its_misses_and_keeps_every_name_as_text(cli):
    from lxml import html

    name = "<script>alert(1)</script>{{7*7}}"
    cli("site", "edit", "b1", f"name={name}")
    Image.new("L", (99, 99)).save("blank.png")
    Path("<i>.jpg").write_bytes(b"not an image")
    Path("truth.csv").write_text(
        "image,building_id\nquery-0.jpg,b0\n<i>.jpg,b0\nblank.png,<b>\nquery-1.jpg,b2\n"
    )
    cli("eval", "truth.csv", "--misses", "misses.html", status=1)
    page = html.parse("misses.html")
    assert page.xpath("//mark/text()") == ["wrong", "unknown", "unreadable"]
    assert {name, "<b>", "<i>.jpg"} <= set(page.xpath("//bdi/text()"))
    assert not page.xpath("//script | //b | //i")
    assert [source[:27] for source in page.xpath("//@src")] == ["data:image/jpeg;base64,/9j/"] * 2
    assert "must end in .html" in cli("eval", "truth.csv", "--misses", "truth.csv", status=1).err


def test_a_database_is_exported_imported_reindexed_and_described(cli):
    cli("export", "all.zip")
    assert cli("import", "all.zip", "--db", "copy").out == "3 captures: 3 added\n"
    assert cli("reindex", "--db", "copy").out == "Reindexed 3 captures with profile fast\n"
    (summary,) = cli("info", "--db", "copy", "--json").lines
    assert (summary["photos"], summary["collections"]) == (3, {"new": 2, "old": 1})
    assert "2 captures" in cli("info").out


@pytest.mark.parametrize(
    "name",
    ["[bold]x[/red]", "\x1b[2Jx\ny\u202e", "x'); DROP TABLE captures; --\"", "../../x/y", "가로수 %s {0}"],
)
def test_any_id_stays_text(cli, name):
    cli("add", "reference-3.jpg", "--building", name, "--collection", name)
    cli("site", "edit", name, f"name={name}")
    assert cli("query", "query-3.jpg", "--json").lines[0]["building_id"] == name
    shown = name if name.isprintable() else ascii(name)[1:-1]
    for command in (["query", "query-3.jpg", "--draw", "m.png"], ["list"], ["list", "--buildings"], ["info"]):
        assert shown in cli(*command).out
    assert cli("remove", "--building", name).out == f"Removed building {shown} and 1 photo\n"
    assert listed(cli) == ["c0", "c1", "c2"]


def test_the_program_prints_a_name_that_its_pipe_cannot_encode(cli):
    cli("site", "edit", "b0", "name=가")
    command = [sys.executable, "-c", "from garosu_services.cli import main; main()", "query", "query-0.jpg"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(b"query-0.jpg: b0")
    assert rb"\uac00" in done.stdout


def test_train_refuses_too_few_photos(cli, learned_model):
    Path("few").mkdir()
    Path("reference-0.jpg").rename("few/only.jpg")
    assert "photos" in cli("train", "few", status=1).err
    assert not Path("tables.npz").exists()
