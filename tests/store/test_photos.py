from datetime import UTC, date, datetime

import cv2
import numpy as np
import pytest
from facade_photos import query_photo, reference_photo
from store.checks import (
    assert_no_orphans,
    candidates,
    ids,
    ledger_rows,
    named,
    photo,
    statuses,
    stored_images,
)

import garosu
from garosu import Capture, DatabaseError, InputError, Position, Selection


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


@pytest.fixture(scope="module")
def pair():
    """Facades 0 and 1 side by side, and a mask that numbers them 7 and 9."""
    halves = [cv2.imdecode(np.frombuffer(reference_photo(n), np.uint8), cv2.IMREAD_COLOR) for n in (0, 1)]
    mask = np.hstack([np.full(half.shape[:2], n, np.uint8) for half, n in zip(halves, (7, 9), strict=True)])
    return png(np.hstack(halves)), mask


def test_added_photos_are_recognised(db):
    assert named(db, 0) is None
    assert statuses(db.add(map(photo, range(3)))) == ["added"] * 3
    assert [named(db, seed) for seed in range(3)] == ["b0", "b1", "b2"]


def test_adding_a_file_twice_changes_nothing(db, db_path):
    assert statuses(db.add([photo(0), photo(0)])) == ["added", "unchanged"]
    before = ledger_rows(db_path)[1:]
    assert statuses(db.add(photo(0))) == ["unchanged"]
    assert ledger_rows(db_path)[1:] == before


def test_files_of_one_name_in_a_folder_per_building_do_not_collide(db, tmp_path):
    for seed, name in enumerate(("hall", "mill")):
        (tmp_path / "survey" / name).mkdir(parents=True)
        (tmp_path / "survey" / name / "000.jpg").write_bytes(reference_photo(seed))
    assert statuses(db.add(garosu.gather([tmp_path / "survey"]))) == ["added", "added"]
    assert [named(db, 0), named(db, 1)] == ["hall", "mill"]
    with pytest.raises(InputError, match="2 captures have that file name"):
        db.remove_captures("000.jpg")


def test_another_label_for_the_same_file_needs_its_id(db):
    (first,) = db.add(photo(0))
    (second,) = db.add(photo(0, building_id="other"))
    assert (second.status, named(db, 0)) == ("skipped", "b0")
    assert "with another building_id" in second.reason
    assert statuses(db.add(photo(0, building_id="other", id=first.capture_id))) == ["replaced"]
    assert candidates(db, 0) == ["other"]


def test_the_last_of_several_captures_with_one_id_stays(db, db_path):
    db.add(photo(0, id="a"))
    assert statuses(db.add([photo(1, id="a"), photo(0, id="a")])) == ["replaced", "replaced"]
    assert candidates(db, 0) == ["b0"]
    assert_no_orphans(db_path)


def test_binary_masks_make_one_photo_several_captures(db, db_path, pair):
    image, mask = pair
    db.add(Capture(image, name, png(np.uint8(mask == n) * 255)) for name, n in (("left", 7), ("right", 9)))
    assert [named(db, 0), named(db, 1)] == ["left", "right"]
    assert len(stored_images(db_path)) == 3
    db.remove_building("left")
    assert len(stored_images(db_path)) == 2


def test_a_photo_with_an_id_mask_outlives_one_of_its_buildings(db, pair):
    db.add(Capture(pair[0], mask=png(pair[1])))
    assert [named(db, 0), named(db, 1)] == ["7", "9"]
    assert db.remove_building("7") == []
    assert candidates(db, 0) == ["9"]
    db.restore_building("7")
    assert named(db, 0) == "7"


def test_bad_captures_fail_alone_and_leave_nothing(db, db_path, tmp_path):
    files = {
        "empty.jpg": b"",
        "text.jpg": b"no image",
        "cut.jpg": reference_photo(1)[:9000],
        "blank.png": png(np.zeros((300, 300), np.uint8)),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    names = [*files, "missing.jpg"]
    labels = [photo(2, id=""), photo(2, building_id="x" * 501), photo(2, collection="\udcff")]
    outcomes = db.add([*(Capture(tmp_path / name, "b") for name in names), *labels, photo(0)])
    assert statuses(outcomes) == ["failed"] * 8 + ["added"]
    assert all(name in outcome.reason for name, outcome in zip(names, outcomes, strict=False))
    assert len(stored_images(db_path)) == 1


def test_a_position_limits_the_search(db):
    here, away = Position(np.float32(10), np.float32(20)), Position(11, 20)
    db.add([photo(0, position=here), photo(1, position=away)])
    assert ids(db, Selection(bbox=(19, 9.5, 21, 10.5))) == [
        db.recognize(query_photo(0)).candidates[0].capture_id
    ]
    assert [c.building_id for c in db.recognize(query_photo(0), position=away).candidates] == ["b1"]
    assert db.recognize(query_photo(0), position=away, use_gps=False).candidates[0].building_id == "b0"


def test_captures_are_selected_by_collection_date_and_box(db):
    old, new = datetime(2020, 1, 1), datetime.fromisoformat("2024-01-01T00:30+01:00")
    db.add(
        [
            photo(0, id="east", position=Position(-17, 179.9), captured_at=old, collection="x"),
            photo(1, id="west", position=Position(-17, -179.9), captured_at=new, collection="x"),
            photo(2, id="zero", position=Position(-17, 0.0), captured_at=old),
            photo(3, id="bare"),
        ]
    )
    assert ids(db, Selection(collection="x")) == ["east", "west"]
    assert ids(db, Selection(before=datetime(2023, 12, 31, 23, 30))) == ["east", "zero"]
    assert ids(db, Selection(before=datetime(2024, 1, 1, tzinfo=UTC))) == ["east", "west", "zero"]
    assert ids(db, Selection(bbox=(179, -18, -179, -16))) == ["east", "west"]
    assert ids(db, Selection(bbox=(-1, -18, 1, -16))) == ["zero"]
    assert db.remove_captures(Selection("x", datetime(2022, 1, 1))) == ["east"]
    assert ids(db) == ["bare", "west", "zero"]


def test_a_refused_or_dry_removal_changes_nothing(db, db_path):
    db.add(photo(0, id="a"))
    before = ledger_rows(db_path)
    for which in (["a", "missing"], Selection()):
        with pytest.raises(InputError):
            db.remove_captures(which)
    assert db.remove_captures("a", dry_run=True) == db.remove_building("b0", dry_run=True) == ["a"]
    assert ledger_rows(db_path) == before
    assert not (db_path / ".writing").exists()


def test_a_photo_added_after_its_buildings_removal_is_answered(db):
    db.add(photo(0))
    db.remove_building("b0")
    assert (candidates(db, 0), db.buildings()[0].removed) == ([], True)
    db.add(photo(0))
    assert (named(db, 0), db.buildings()[0].removed) == ("b0", False)


def test_a_database_is_not_made_among_other_files_or_over_another_profile(db, db_path, tmp_path):
    with pytest.raises(DatabaseError, match="not empty"):
        garosu.create(tmp_path, "fast")
    garosu.open(db_path).add(garosu.Capture(reference_photo(0), "b0"))
    with pytest.raises(DatabaseError, match="another profile"):
        garosu.create(db_path, "default")
    assert garosu.create(db_path).info().profile == "fast"


def test_a_database_without_captures_takes_the_profile_that_is_asked_for(tmp_path, learned_model):
    garosu.create(tmp_path, "default").add(garosu.Capture(b"not an image", "a"))
    assert garosu.create(tmp_path, "fast").info().profile == "fast"


def test_a_wrong_model_folder_is_refused_even_when_the_graph_is_cached(tmp_path, learned_model):
    with pytest.raises(garosu.ModelError, match="is missing"):
        garosu.create(tmp_path / "db", model=tmp_path / "typo")


def test_a_path_a_stem_and_a_date_are_taken_as_people_write_them(tmp_path):
    (tmp_path / "hall.front.jpg").write_bytes(reference_photo(0))
    options = garosu.GatherOptions(building_id="hall", captured_at=datetime(2025, 6, 1, tzinfo=UTC))
    database = garosu.create(tmp_path / "db", "fast")
    database.add(garosu.gather(str(tmp_path / "hall.front.jpg"), options))
    assert database.capture("hall.front").record.name == "hall.front.jpg"
    with pytest.raises(garosu.InputError, match="no such capture"):
        database.capture("hall")
    for before, count in ((date(2025, 6, 1), 0), (date(2025, 6, 2), 1), ("2025-06-01T00:00:01", 1)):
        assert len(database.captures(garosu.Selection(before=before))) == count
