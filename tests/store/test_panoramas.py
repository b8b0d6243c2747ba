from dataclasses import replace

import numpy as np
import pytest
from planted import HERE, view_rays
from store.checks import named, photo, statuses
from store.street import FRONT, OPPOSITE, WALLS_NORTH_M, panorama, panorama_file, site

from garosu import Capture, InputError
from garosu.features.descriptor import DEPTH_UNITS_PER_M, POINT_UNITS_PER_PX
from garosu.store.folder import Folder


@pytest.fixture(autouse=True)
def buildings(db):
    db.import_site(site())


def test_views_are_counted_and_a_barren_panorama_says_why(db):
    indoors = panorama("indoors", position=HERE.moved(0, 14))
    seeing, far, inside = (o.info for o in db.add([panorama(), panorama("far", east_m=900), indoors]))
    assert (seeing.building_ids, seeing.note) == (("front", "opposite"), None)
    assert seeing.views_kept >= 6
    assert seeing.views_kept + seeing.views_dropped == far.views_dropped == 36
    assert "no building is in sight" in far.note
    assert "inside building front" in inside.note


def test_keypoint_depths_are_the_planted_distances(db, db_path):
    db.add(panorama())
    (put,) = Folder(db_path).index().captures.puts()
    for descriptor in put.descriptors:
        pitch, yaw = divmod(descriptor.view, 12)
        x, y = np.rint(descriptor.local.points[:, :2].T / POINT_UNITS_PER_PX).astype(int)
        planted_m = WALLS_NORTH_M[descriptor.building_id] / view_rays(30 * yaw, 20 * pitch)[y, x, 1]
        known = descriptor.depths > 0
        assert known.mean() > 0.7
        assert descriptor.depths[known] / DEPTH_UNITS_PER_M == pytest.approx(planted_m[known], abs=0.1)


def test_a_panorama_without_a_heading_or_cut_short_fails_by_name(db, tmp_path):
    (tmp_path / "lost.jpg").write_bytes(panorama_file("front"))
    (tmp_path / "cut.jpg").write_bytes(panorama_file("front")[:20_000])
    cut = Capture(tmp_path / "cut.jpg", position=HERE.moved(900, 0), heading_deg=0)
    outcomes = db.add([Capture(tmp_path / "lost.jpg", position=HERE), cut])
    assert statuses(outcomes) == ["failed", "failed"]
    assert "lost.jpg: the panorama has no heading" in outcomes[0].reason


def test_a_corrected_pose_holds_until_the_table_gives_another(db):
    backwards = panorama(heading_deg=180.0)
    db.add(backwards)
    assert named(db, FRONT) == "opposite"
    db.correct_pose("p", replace(db.pose_of("p"), heading_deg=0.0))
    assert [named(db, FRONT), named(db, OPPOSITE)] == ["front", "opposite"]
    assert statuses(db.add(backwards)) == ["unchanged"]
    assert statuses(db.add(replace(backwards, collection="drive"))) == ["replaced"]
    assert named(db, FRONT) == "front"
    db.add(panorama(heading_deg=0.5))
    assert db.pose_of("p").heading_deg == 0.5


def test_a_preview_tints_where_the_pose_puts_the_buildings(db):
    def tinted_ahead(pose):
        sky = db.preview(panorama(standing=()), pose, 512).astype(int)
        return np.abs(sky[100, 240] - sky[100, 128]).max() > 10

    pose = db.pose_of(panorama())
    assert tinted_ahead(pose)
    assert not tinted_ahead(replace(pose, heading_deg=45.0))
    assert db.captures() == []


def test_a_photo_has_no_pose(db):
    db.add(photo(0, id="a"))
    with pytest.raises(InputError, match="not a panorama"):
        db.pose_of("a")
