import json
from pathlib import Path

import pytest
from facade_photos import query_photo
from PIL import Image
from planted import HERE
from shapely.geometry import mapping
from store.street import FRONT, WALLS_NORTH_M, footprint, panorama_file


@pytest.fixture
def files(cli):
    """The street's footprints, and a table that has its panorama facing the wrong way."""
    features = [
        {
            "type": "Feature",
            "geometry": mapping(footprint(name)),
            "properties": {"id": name, "height": 0 if name == "behind" else 15},
        }
        for name in WALLS_NORTH_M
    ]
    Path("street.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    Path("p.jpg").write_bytes(panorama_file("front", "opposite"))
    Path("front.jpg").write_bytes(query_photo(FRONT))
    Path("drive.csv").write_text(f"image,lat,lon,yaw\np.jpg,{HERE.lat},{HERE.lon},170\n")


ADD = "add", "drive.csv", "--column", "heading=yaw", "--heading-offset", 10


@pytest.fixture
def street(cli, files):
    cli("site", "import", "street.geojson", "--profile", "fast")
    assert " dropped, of 2 buildings" in cli(*ADD).out


def answer(cli):
    return cli("query", "front.jpg", "--json", "--min-confidence", 0).lines[0]


def test_a_dry_run_makes_no_database(cli, files, db_path):
    report = cli("site", "import", "street.geojson", "--dry-run").out
    assert "3 added" in report
    assert "1 with the default height of 10 m" in report
    assert not db_path.exists()


def test_a_barren_panorama_is_named_and_gains_views_from_an_import(cli, files):
    assert "ready, with profile fast" in cli("init", "--profile", "fast").out
    result = cli(*ADD)
    assert "no views: p.jpg: no building is in sight" in result.err
    assert "0 views kept and 36 dropped" in result.out
    (report,) = cli("site", "import", "street.geojson", "--json").lines
    assert (report["changes"]["added"], report["panoramas_extracted"]) == (3, 1)
    assert cli("list", "--json").lines[0]["building_ids"] == ["front", "opposite"]


def test_pose_corrects_a_heading_for_good(cli, street):
    assert "heading 180.00" in cli("pose", "p.jpg").out
    assert answer(cli)["building_id"] == "opposite"
    assert "heading 0.00" in cli("pose", "p.jpg", "--turn", 180).out
    assert "1 unchanged" in cli(*ADD).out
    assert answer(cli)["building_id"] == "front"
    cli("query", "front.jpg", "--draw", "match.jpg")
    assert "one or the other" in cli("pose", "p.jpg", "--altitude", 3, "--camera-height", 2, status=1).err
    assert "finite" in cli("pose", "p.jpg", "--turn", "inf", status=1).err


def test_alignment_is_reported_and_yields_to_a_pose_set_by_hand(cli, files):
    cli("site", "import", "street.geojson", "--profile", "fast")
    Path("drive.csv").write_text(
        f"image,id,lat,lon,heading\np.jpg,p,{HERE.lat},{HERE.lon},6\np.jpg,q,{HERE.lat},{HERE.lon},90\n"
    )
    result = cli("add", "drive.csv")
    assert "Poses: 1 aligned, 1 not fitting" in result.out
    assert "does not fit the site: p.jpg" in result.err
    assert "aligned -" in cli("list").out
    assert "Aligned with the site: -" in cli("preview", "p", "--width", 256).out
    assert "Set by hand" in cli("pose", "p", "--heading", 5).out
    listed = cli("list", "--json").lines[0]
    assert (listed["pose"]["heading_deg"], listed["given_pose"]["heading_deg"], listed["alignment"]) == (
        5,
        6,
        None,
    )


def test_preview_tries_a_pose_and_stores_nothing(cli, street):
    assert "heading 185.00" in cli("preview", "p.jpg", "--turn", 5, "--width", 512).out
    with Image.open("preview.png") as preview:
        assert preview.size == (512, 256)
    assert "heading 180.00" in cli("pose", "p.jpg").out

    Path("new.jpg").write_bytes(panorama_file("front"))
    assert "has no position" in cli("preview", "new.jpg", status=1).err
    cli("preview", "new.jpg", "--lat", HERE.lat, "--lon", HERE.lon, "--heading", 0, "--width", 256)


def test_a_building_is_edited_removed_and_restored(cli, street):
    cli("site", "edit", "opposite", "name=Town hall", "url=https://example.org/?a=b")
    cli("remove", "--building", "opposite")
    assert [candidate["building_id"] for candidate in answer(cli)["candidates"]] == ["front"]
    assert "1 still removed" in cli("site", "import", "street.geojson").out
    assert [b["id"] for b in cli("list", "--buildings", "--json").lines if b["removed"]] == ["opposite"]
    cli("site", "restore", "opposite")
    assert answer(cli)["candidates"][0]["attributes"]["url"] == "https://example.org/?a=b"


def test_a_synthetic_district_can_be_learned_and_evaluated(cli):
    cli(
        "synthetic", "street", "--panoramas", 1, "--queries", 1, "--panorama-width", 1024, "--query-size", 320
    )
    cli("site", "import", "street/buildings.geojson", "--profile", "fast")
    assert cli("add", "street/panoramas.csv", "--json").lines[0]["views_kept"] > 0
    assert cli("eval", "street/queries.csv", "--json").lines[0]["queries"] == 1
