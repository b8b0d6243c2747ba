import os
from datetime import UTC, datetime

import pytest
from PIL import Image

from garosu.captures.capture import Capture
from garosu.captures.gather import GatherOptions, Query, gather, read_queries
from garosu.errors import InputError
from garosu.geo import Position

SPHERE = b'<rdf:Description GPano:ProjectionType="equirectangular"/>'


def plant(root, *names, size=(8, 6), **options):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size).save(root / name, "JPEG", **options)


def table(root, text):
    (root / "t.csv").write_text(text, encoding="utf-8")
    return root / "t.csv"


def labels(root, inputs=None, **options):
    captures = gather(inputs or [root], GatherOptions(**options))
    return [(capture.image.relative_to(root).as_posix(), capture.building_id) for capture in captures]


def test_subfolders_name_buildings_and_loose_images_are_panoramas(tmp_path):
    plant(tmp_path, "mill/night/2.JPG", "mill/1.jpg", "cafe\u0301/1.heic", "p.jpg")
    plant(tmp_path, "mill/._1.jpg", ".cache/1.jpg", "__MACOSX/mill/1.jpg", "mill/1.xmp", "poses.csv")
    (tmp_path / "mill/again").symlink_to(tmp_path)
    assert labels(tmp_path) == [
        ("p.jpg", None),
        ("cafe\u0301/1.heic", "café"),
        ("mill/1.jpg", "mill"),
        ("mill/night/2.JPG", "mill"),
    ]


def test_one_building_can_label_everything_that_has_no_label(tmp_path):
    plant(tmp_path, "f/a.jpg", "f/day/b.jpg", "c.jpg")
    inputs = [
        tmp_path / "f",
        str(tmp_path / "c.jpg"),
        table(tmp_path, "image,building_id\nd.jpg,\ne.jpg,own\n"),
    ]
    assert [label for _, label in labels(tmp_path, inputs, building_id="x")] == ["x", "x", "x", "x", "own"]


def test_a_folder_of_panoramas_does_not_become_a_building(tmp_path):
    plant(tmp_path, "drive/day/1.jpg", "drive/day/2.jpg", "mill/3.jpg", xmp=SPHERE)
    plant(tmp_path, "drive/map.jpg", "mill/1.jpg", "mill/2.jpg")
    assert [name for name, label in labels(tmp_path) if label] == ["mill/1.jpg", "mill/2.jpg"]


def test_untagged_images_shaped_like_panoramas_are_not_guessed_at(tmp_path):
    plant(tmp_path, "drive/1.jpg", size=(2048, 1024))
    with pytest.raises(InputError, match="drive: its images have the 2:1 shape of panoramas"):
        gather([tmp_path])
    assert labels(tmp_path, [tmp_path / "drive"]) == [("drive/1.jpg", None)]
    assert labels(tmp_path, building_id="x") == [("drive/1.jpg", "x")]


def test_missing_and_broken_images_are_left_for_add_to_report(tmp_path):
    (tmp_path / "mill").mkdir()
    (tmp_path / "mill/empty.jpg").touch()
    inputs = [tmp_path, tmp_path / "gone.jpg", table(tmp_path, "image\nnowhere/lost\n")]
    assert labels(tmp_path, inputs) == [
        ("mill/empty.jpg", "mill"),
        ("gone.jpg", None),
        ("nowhere/lost", None),
    ]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("", {}, "holds no images"),
        ("typo", {}, "no such file or folder"),
        ("gone.csv", {}, "no such file"),
        ("poses.xlsx", {}, "save the table as CSV"),
        ("a.jpg", {"altitude_column": "z"}, "apply to tables"),
        ("t.csv", {"altitude_offset_m": 1}, "needs --altitude-column"),
        ("t.csv", {"camera_height_m": float("nan")}, "finite"),
    ],
)
def test_inputs_that_cannot_be_meant_are_errors(tmp_path, name, options, cause):
    with pytest.raises(InputError, match=cause):
        gather([tmp_path / name], GatherOptions(**options))


@pytest.mark.parametrize("name", ["day/v1.2.JPG", "day\\v1.2.JPG", "day/v1.2", "day/V1.2.jpg"])
def test_a_name_finds_its_image_by_stem_in_any_case_and_with_either_slash(tmp_path, name):
    plant(tmp_path, "day/v1.2.JPG", "day/v1.2.json", "day/v1.jpg")
    (capture,) = gather([table(tmp_path, f"image\n{name}\n")])
    assert capture.image.samefile(tmp_path / "day/v1.2.JPG")


def test_a_stem_of_two_images_is_an_error(tmp_path):
    plant(tmp_path, "a.jpg", "a.png")
    with pytest.raises(InputError, match=r'line 2: "a" could be a\.jpg or a\.png'):
        gather([table(tmp_path, "image\na\n")])


def test_a_folder_is_listed_once_however_many_rows_name_it(tmp_path, monkeypatch):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    assert len(gather([table(tmp_path, "image\n" + "\n".join(f"p{n}" for n in range(50)))])) == 50
    assert listed == [tmp_path]


def test_images_may_be_elsewhere_while_masks_stay_with_the_table(tmp_path):
    plant(tmp_path, "disk/a.jpg", "a.png")
    path = table(tmp_path, "image,mask\nD:\\survey\\a.jpg,a\n")
    found = gather([path], GatherOptions(images_dir=tmp_path / "disk"))
    assert found == [Capture(tmp_path / "disk/a.jpg", mask=tmp_path / "a.png")]


def test_an_id_names_the_image_when_no_column_does(tmp_path):
    plant(tmp_path, "007.jpg")
    found = gather([table(tmp_path, "id,lat,lng,azimut\n007,45.5,4.5,128\n")])
    assert found == [Capture(tmp_path / "007.jpg", id="007", position=Position(45.5, 4.5), heading_deg=128)]


def test_options_fill_what_rows_leave_blank(tmp_path):
    may, june = datetime(2026, 5, 1, tzinfo=UTC), datetime(2026, 6, 1, tzinfo=UTC)
    options = GatherOptions(collection="all", captured_at=may, heading_offset_deg=180, camera_height_m=3)
    path = table(tmp_path, "image,collection,captured_at\na.jpg,own,2026-06-01\nb.jpg\n")
    found = gather([path, tmp_path / "c.jpg"], options)
    assert [(c.collection, c.captured_at) for c in found] == [("own", june), ("all", may), ("all", may)]
    assert {(c.heading_offset_deg, c.camera_height_m) for c in found} == {(180, 3)}


def test_a_query_with_no_building_expects_unknown(tmp_path):
    assert read_queries(table(tmp_path, "image,building_id,lat,lon\na.jpg,mill,1,2\nb.jpg,,,\n")) == [
        Query(tmp_path / "a.jpg", "mill", Position(1, 2)),
        Query(tmp_path / "b.jpg", None),
    ]
    with pytest.raises(InputError, match="no building_id column"):
        read_queries(table(tmp_path, "image,answer\na.jpg,mill\n"))


def test_real_pose_tables_are_read(real_data):
    def present(name, **options):
        captures = gather([real_data / "panoramas" / name], GatherOptions(**options))
        assert all(c.is_panorama and c.position and c.heading_deg is not None for c in captures)
        return len(captures), [c for c in captures if c.image.exists()]

    rows, (trimble,) = present("vendor-poses/panorama1.csv", altitude_column="altitude_ellipsoidal")
    pose = (trimble.heading_deg, trimble.pitch_deg, trimble.roll_deg, trimble.altitude_m)
    assert (rows, *pose) == pytest.approx((3, 274.852, -7.134, 0.346, 47.985), abs=1e-3)
    assert present("vendor-poses/long-drive.csv") == (723, [])
    assert [c.id for c in present("cameras/lyon.csv")[1]] == ["lyon_1_1", "lyon_1_2", "lyon_1_3"]
    assert present("amsterdam/poses.csv", altitude_column="z_nap_m")[1][0].altitude_m == 4.04


def test_real_query_tables_are_read(real_data):
    queries = [query for path in real_data.glob("buildings/*/queries.csv") for query in read_queries(path)]
    assert all(query.image.exists() for query in queries)
    assert (len(queries), sum(query.building_id is None for query in queries)) == (335, 115)
