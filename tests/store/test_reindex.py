from dataclasses import replace

import pytest
from facade_photos import query_photo
from store.checks import assert_no_orphans, candidates, ids, named, photo, statuses
from store.street import FRONT, panorama, site

import garosu
from garosu import DatabaseError
from garosu.features.tables import Tables
from garosu.store.folder import Folder


def once(work):
    """A progress callback that does `work` after the first commit."""
    pending = [work]
    return lambda done, total: pending.pop()() if done and pending else None


def test_another_extractors_database_is_refused_until_it_is_reindexed(db, db_path):
    db.add(photo(0))
    Folder(db_path).index().ledger.run("UPDATE settings SET value = '0123' WHERE name = 'fingerprint'")
    with garosu.open(db_path) as older:
        assert older.info().needs_reindex
        for use in (lambda: named(older, 0), lambda: older.add(photo(1))):
            with pytest.raises(DatabaseError, match="garosu reindex"):
                use()
        older.reindex()
        assert (named(older, 0), older.info().needs_reindex) == ("b0", False)


def test_a_reindex_changes_no_answer(db, db_path):
    db.add(map(photo, range(3)))
    before = db.recognize(query_photo(1))
    db.reindex()
    assert db.recognize(query_photo(1)) == before
    assert_no_orphans(db_path)


def test_writes_made_during_a_reindex_are_served_and_carried_over(db, db_path, small_commits):
    db.add([*(photo(seed, id=f"c{seed}") for seed in (1, 2, 3, 4)), panorama("a")])
    other = garosu.open(db_path)

    def write():
        other.add([photo(5, id="new"), photo(1, id="c1", building_id="renamed")])
        other.remove_captures("c4")
        other.remove_building("b2")
        other.import_site(site("front"))
        assert [named(other, 3), named(other, 5)] == ["b3", "b5"]
        with pytest.raises(DatabaseError, match="another reindex"):
            other.reindex()

    db.reindex(on_progress=once(write))
    assert ids(other) == ["a", "c1", "c3", "new"]
    assert sorted(candidates(other, FRONT)) == ["b3", "b5", "front", "renamed"]
    assert statuses(other.add(photo(4, id="c4"))) == ["added"]
    assert_no_orphans(db_path)


def test_an_add_that_a_reindex_overtakes_goes_on_in_the_new_index(db, db_path, small_commits):
    db.add(map(photo, range(5)), once(garosu.open(db_path).reindex))
    assert sorted(candidates(db, 0)) == [f"b{seed}" for seed in range(5)]


def test_a_reindex_resumes_over_its_own_damaged_segments(db, db_path, small_commits):
    db.add(map(photo, range(4)))
    (old,) = db_path.glob("index-*")
    with pytest.raises(ZeroDivisionError):
        db.reindex(on_progress=once(lambda: 1 / 0))
    next(file for file in db_path.glob("index-*/segments/*") if old not in file.parents).unlink()
    db.reindex()
    assert len(candidates(db, 0)) == 4


def test_a_reindex_changes_the_tables(db, tmp_path):
    shipped = Tables.from_bytes(Tables.read())
    (tmp_path / "own.npz").write_bytes(replace(shipped, half_words=shipped.half_words[:, ::-1]).to_bytes())
    db.add(map(photo, range(2)))
    before = db.info().fingerprint
    db.reindex(tables=tmp_path / "own.npz")
    assert db.info().fingerprint != before
    assert named(db, 1) == "b1"


def test_a_reindex_changes_the_profile_under_an_open_database(db, db_path, learned_model):
    db.add(map(photo, range(2)))
    garosu.open(db_path).reindex("default")
    assert (db.info().profile, named(db, 1)) == ("default", "b1")
    assert db.recognize(query_photo(5), min_confidence=1).stage == "learned"
