import json
import zipfile
from dataclasses import replace

import pytest
from facade_photos import query_photo
from store.checks import assert_no_orphans, candidates, ids, ledger_rows, named, photo, statuses
from store.street import FRONT, OPPOSITE, building, panorama, site

import garosu
from garosu import InputError


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A database with a bit of everything, and its archive."""
    folder = tmp_path_factory.mktemp("exported")
    with garosu.create(folder / "db", "fast") as db:
        db.import_site(site())
        db.add([panorama(heading_deg=90.0), photo(3, id="c3", collection="walk"), photo(4, id="old")])
        db.correct_pose("p", replace(db.pose_of("p"), heading_deg=0.0))
        db.edit_building("front", {"name": "Town hall"})
        db.remove_building("opposite")
        db.remove_building("b4")
        db.add(photo(4, id="c4"))
        db.export(folder / "all.zip")
        yield db, folder / "all.zip"


def answers(db):
    return [db.recognize(query_photo(seed)) for seed in (FRONT, OPPOSITE, 3, 4)]


def test_an_import_into_a_new_database_gives_the_same_answers(exported, db_path):
    original, archive = exported
    assert statuses(garosu.import_database(archive, db_path)) == ["added"] * 3
    with garosu.open(db_path) as db:
        assert answers(db) == answers(original)
        assert [named(db, seed) for seed in (FRONT, 3, 4)] == ["front", "b3", "b4"]
        assert "opposite" not in candidates(db, OPPOSITE)
        assert db.buildings() == original.buildings()
        assert db.pose_of("p").heading_deg == 0
        db.restore_building("opposite")
        assert named(db, OPPOSITE) == "opposite"
    assert_no_orphans(db_path)


def test_importing_twice_changes_no_answer(exported, db, db_path):
    garosu.import_database(exported[1], db_path)
    assert statuses(garosu.import_database(exported[1], db_path)) == ["unchanged"] * 3
    assert answers(db) == answers(exported[0])


def test_an_import_keeps_what_is_there_and_wins_where_ids_coincide(exported, db, db_path):
    db.add([photo(5, id="mine"), photo(1, id="c3")])
    db.import_site(site(building("front"), name="own-tile"))
    db.edit_building("front", {"name": "Mine", "url": "https://example.org"})
    assert statuses(garosu.import_database(exported[1], db_path)) == ["replaced", "added", "added"]
    assert ids(db) == ["c3", "c4", "mine", "p"]
    assert sorted(candidates(db, FRONT)) == ["b3", "b4", "b5", "front"]
    (front,) = (found for found in db.buildings() if found.id == "front")
    assert front.attributes == {"name": "Town hall", "url": "https://example.org"}
    assert sorted(front.sources) == ["own-tile", "street"]
    assert_no_orphans(db_path)


def test_an_import_into_another_profile_extracts_again(exported, db_path, learned_model):
    garosu.import_database(exported[1], db_path, profile="default")
    with garosu.open(db_path) as db:
        assert db.recognize(query_photo(5), min_confidence=1).stage == "learned"
        assert (named(db, 3), sorted(candidates(db, 3))) == ("b3", ["b3", "b4", "front"])


def rewritten(archive, path, change):
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            if (content := change(name, old.read(name))) is not None:
                new.writestr(name, content)


def manifest_with(**fields):
    return lambda name, content: (
        json.dumps(json.loads(content) | fields) if name == "garosu.json" else content
    )


CHANGES = {
    "foreign": lambda name, content: content if name == "tables.npz" else None,
    "no images": lambda name, content: None if name.startswith("images") else content,
    "other images": lambda name, content: query_photo(0) if name.startswith("images") else content,
    "last capture cut": lambda name, content: content[:-9] if name == "captures/2" else content,
    "newer": manifest_with(format=2),
    "wrong profile": manifest_with(profile="default"),
    "wrong revision": manifest_with(revision=-5, buildings=0, captures=0),
}


@pytest.mark.parametrize("flaw", ["truncated", "missing", *CHANGES])
def test_a_flawed_archive_leaves_nothing_behind(exported, db, db_path, tmp_path, flaw):
    bad, before = tmp_path / "bad.zip", ledger_rows(db_path)
    if flaw == "truncated":
        bad.write_bytes(exported[1].read_bytes()[:-5000])
    elif flaw in CHANGES:
        rewritten(exported[1], bad, CHANGES[flaw])
    for target in (db_path, tmp_path / "new"):
        with pytest.raises(InputError, match=r"bad\.zip"):
            garosu.import_database(bad, target)
    assert ledger_rows(db_path) == before
    assert not (tmp_path / "new").exists()


def test_an_export_overwrites_only_an_earlier_export(db, db_path, tmp_path):
    with zipfile.ZipFile(tmp_path / "holiday.zip", "w") as other:
        other.writestr("beach.jpg", b"dear")
    for path in (tmp_path / "holiday.zip", tmp_path, db_path / "inside.zip"):
        with pytest.raises(InputError):
            db.export(path)
    db.export(tmp_path / "all.zip")
    db.add(photo(0))
    db.export(tmp_path / "all.zip")
    assert statuses(garosu.import_database(tmp_path / "all.zip", tmp_path / "new")) == ["added"]
