import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from garosu.captures.capture import Pose
from garosu.captures.images import open_picture
from garosu.captures.sphere import Pinhole
from garosu.captures.views import PlacedPanorama, ViewOptions, cut_views
from garosu.errors import InputError
from garosu.geo import Position
from garosu.site.solids import extrude
from garosu.synthetic.district import DistrictOptions, write_district
from garosu.synthetic.layout import plan_layout
from garosu.synthetic.scenery import Scenery

TINY = DistrictOptions(seed=1, panoramas=2, queries=2, panorama_width=512, query_size=128)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def buildings_in(folder):
    features = json.loads((folder / "buildings.geojson").read_text())["features"]
    return [
        extrude(f["properties"]["id"], shapely.geometry.shape(f["geometry"]), f["properties"]["height"])
        for f in features
    ]


def panoramas_in(folder):
    for row in rows_of(folder / "panoramas.csv"):
        lat, lon, *angles = (float(row[column]) for column in ["lat", "lon", "heading", "pitch", "roll"])
        yield open_picture(folder / row["image"]), Pose(Position(lat, lon), *angles)


@pytest.fixture(scope="module")
def district(tmp_path_factory):
    folder = tmp_path_factory.mktemp("district")
    write_district(folder, TINY)
    return folder


def test_the_tables_list_the_images_and_the_panoramas_see_the_queried_buildings(district):
    panoramas, queries = rows_of(district / "panoramas.csv"), rows_of(district / "queries.csv")
    assert " ".join(panoramas[0]) == "image id lat lon heading pitch roll captured_at collection"
    assert " ".join(queries[0]) == "image building_id lat lon"
    assert [open_picture(district / row["image"]).size for row in panoramas] == [(512, 256)] * 2
    assert [max(open_picture(district / row["image"]).size) for row in queries] == [128] * 2
    cuts = [
        cut_views(picture, pose, buildings_in(district), options=ViewOptions(size=64))
        for picture, pose in panoramas_in(district)
    ]
    learnt = {building_id for cut in cuts for view in cut.views for building_id in view.masks}
    assert {row["building_id"] for row in queries} <= learnt


def test_the_written_poses_and_footprints_put_masks_on_the_rendered_buildings(tmp_path, monkeypatch):
    """With one building black and all else white, that building's mask must be the black pixels."""
    options = replace(TINY, panoramas=1, queries=0, panorama_width=1024)
    lot, around = plan_layout(options).lots[0], Scenery.around

    def plain(scenery, *arguments):
        faces = around(scenery, *arguments)
        faces.colours[:] = np.outer(faces.owners != 0, [255, 255, 255, 0])
        faces.textures[:] = None
        faces.corners[faces.owners < 0] = 0
        return faces

    monkeypatch.setattr(Scenery, "around", plain)
    write_district(tmp_path, options)

    [(picture, pose)] = panoramas_in(tmp_path)
    panorama, camera = PlacedPanorama(picture, pose, buildings_in(tmp_path)), Pinhole(320, 320, 120)
    yaw_deg = plan_layout(options).bearing_deg
    mask, black = panorama.masks(camera, yaw_deg, 15)[lot.id], panorama.gray(camera, yaw_deg, 15) < 70
    # Cornices and awnings stand a little outside the footprint.
    assert (mask & black).sum() / (mask | black).sum() > 0.94


def test_a_second_run_makes_only_what_is_missing_and_makes_it_the_same(district, tmp_path):
    folder = shutil.copytree(district, tmp_path / "copy")
    for name in "panoramas/p0001.jpg", "queries/q0000.jpg", "queries.csv":
        (folder / name).unlink()
    progress = []

    write_district(folder, TINY, lambda done, total: progress.append((done, total)))

    assert progress == [(2, 4), (3, 4), (4, 4)]
    assert contents(folder) == contents(district)


def test_a_folder_from_before_an_option_existed_is_still_its_own(district, tmp_path):
    manifest = shutil.copytree(district, tmp_path / "copy") / "district.json"
    manifest.write_text(
        json.dumps({k: v for k, v in json.loads(manifest.read_text()).items() if k != "zoom"})
    )
    write_district(manifest.parent, TINY)
    with pytest.raises(InputError, match="differs in zoom"):
        write_district(manifest.parent, replace(TINY, zoom=2))


def test_occluders_change_the_queries_pictures_and_nothing_else(district, tmp_path):
    plain = contents(district)
    folder = shutil.copytree(
        district, tmp_path / "copy", ignore=shutil.ignore_patterns("q*", "district.json")
    )
    (folder / "district.json").write_text(
        json.dumps(json.loads(plain[Path("district.json")]) | {"occluders": 10})
    )
    write_district(folder, replace(TINY, occluders=10))
    changed = {path.parts[0] for path, content in contents(folder).items() if content != plain[path]}
    assert changed == {"district.json", "queries"}


def test_an_interrupted_run_leaves_no_table_of_absent_images(tmp_path):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_district(tmp_path, replace(TINY, panoramas=1, panorama_width=64), interrupt)
    assert not list(tmp_path.glob("*.csv"))


def test_a_folder_made_with_other_options_is_refused_and_left_alone(district):
    before = contents(district)
    with pytest.raises(InputError, match="differs in seed, queries"):
        write_district(district, replace(TINY, seed=2, queries=3))
    assert contents(district) == before


@pytest.mark.parametrize(("name", "message"), [("notes.txt", "neither empty"), ("district.json", "damaged")])
def test_a_folder_with_other_files_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=message):
        write_district(tmp_path, TINY)


@pytest.mark.parametrize("change", [{"panoramas": 0}, {"seed": -1}, {"twin_share": float("nan")}])
def test_an_option_out_of_range_is_named(change):
    with pytest.raises(InputError, match=f"{next(iter(change))}: must be from"):
        DistrictOptions(**change)


def test_photos_from_a_folder_cover_the_facades(tmp_path):
    options = replace(TINY, panoramas=1, queries=0, panorama_width=256, textures=tmp_path / "photos")
    with pytest.raises(InputError, match=r"photos.*textures"):
        write_district(tmp_path / "out", options)
    options.textures.mkdir()
    for number in range(60):
        Image.new("RGB", (8, 8), (255, 0, 255)).save(options.textures / f"{number}.png")

    write_district(tmp_path / "out", options)

    [(picture, _)] = panoramas_in(tmp_path / "out")
    red, green, blue = picture.rgb(256).T
    assert np.mean((red > 150) & (green < 60) & (blue > 150)) > 0.08
