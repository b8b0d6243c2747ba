from dataclasses import replace

import numpy as np
import pytest
from store.checks import statuses
from store.street import building, panorama, site

from garosu.store.folder import Folder

TURNED = panorama(heading_deg=6.0, east_m=2.5)


def test_an_aligned_pose_is_the_one_that_everything_uses(db, db_path):
    db.import_site(site())
    record = db.add(TURNED)[0].info.record
    aligned = record.current_pose
    assert (record.pose.heading_deg, record.pose.position) == (6, TURNED.position)
    assert (record.alignment.turn_deg, record.alignment.east_m) == pytest.approx((-6, -2.5), abs=0.5)
    assert statuses(db.add(TURNED)) == ["unchanged"]

    db.add(replace(TURNED, id="q", position=aligned.position, heading_deg=aligned.heading_deg, align=False))
    ours, theirs = (put.rows() for put in Folder(db_path).index().captures.puts())
    for row, twin in zip(ours, theirs, strict=True):
        assert row.position == twin.position
        assert np.array_equal(row.descriptor.depths, twin.descriptor.depths)
    assert np.array_equal(db.preview("p", width=256), db.preview("q", width=256))
    # Were its rays cast from the given pose, they would seem to see a change.
    db.remove_captures("q")
    assert db.import_site(site(building("behind", height_m=5), "front", "opposite")).panoramas_extracted == 0


def test_a_pose_is_aligned_afresh_with_each_site_but_never_for_the_paper(db):
    db.add(TURNED)
    db.import_site(site("front", "opposite"))
    assert db.capture("p").record.alignment.east_m == pytest.approx(-2.5, abs=0.5)
    db.import_site(site(building("front", east_m=2.5), building("opposite", east_m=2.5)))
    alignment = db.capture("p").record.alignment
    assert (alignment.turn_deg, alignment.east_m) == (pytest.approx(-6, abs=0.5), 0)
    db.reindex("paper")
    assert (db.capture("p").record.alignment, db.pose_of("p").heading_deg) == (None, 6)
