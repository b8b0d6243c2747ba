from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from facade_photos import query_photo
from planted import HERE
from shapely import affinity
from store.checks import candidates, ledger_rows, named
from store.street import BEHIND, FRONT, LAST_YEAR, OPPOSITE, building, footprint, panorama, site

from garosu import InputError, Position
from garosu.site.solids import extrude


@pytest.fixture
def street(db):
    db.import_site(site())
    db.add(panorama())
    return db


def standing(db):
    return {found.id: found.sources for found in db.buildings() if not found.removed}


def test_a_panorama_added_before_its_buildings_gains_descriptors_when_they_arrive(db):
    (outcome,) = db.add(panorama())
    assert (outcome.status, outcome.info.descriptor_count) == ("added", 0)
    (extracted,) = db.import_site(site()).extracted
    assert extracted.views_kept > 0
    assert [named(db, FRONT), named(db, OPPOSITE)] == ["front", "opposite"]


def test_only_panoramas_that_see_a_changed_building_are_extracted_again(street):
    street.add(panorama("far", east_m=1000))
    buildings = {name: building(name) for name in ("front", "behind", "opposite")}
    buildings["far"] = building("front", "far", east_m=1000)
    street.import_site(site(*buildings.values()))

    def cost(changed):
        buildings[changed.id] = changed
        report = street.import_site(site(*buildings.values()))
        assert street.info().stale_panoramas == 0
        return report.changes.changed, report.changes.panoramas_in_reach, report.panoramas_extracted

    assert cost(building("front")) == (0, 0, 0)
    assert cost(building("front", address="1 High St")) == (1, 0, 0)
    assert cost(building("behind", height_m=12)) == (1, 1, 0)
    assert cost(building("front", "remote", east_m=500)) == (0, 0, 0)
    assert cost(building("front", height_m=14)) == (1, 1, 1)


def test_the_next_write_finishes_an_interrupted_import(db):
    db.add(panorama())
    with pytest.raises(ZeroDivisionError):
        db.import_site(site(), on_progress=lambda *_: 1 / 0)
    assert db.info().stale_panoramas == 1
    db.add([])
    assert (db.info().stale_panoramas, named(db, FRONT)) == (0, "front")


def test_a_source_replaces_only_itself_and_tiles_may_overlap(db):
    db.import_site(site("front", "behind", name="north"))
    db.import_site(site("front", "opposite", name="south"))
    assert standing(db) == {"front": ("north", "south"), "behind": ("north",), "opposite": ("south",)}
    assert db.import_site(site("behind", name="north")).changes.dropped == 1
    assert standing(db) == {"front": ("south",), "behind": ("north",), "opposite": ("south",)}
    db.import_site(site("opposite", name="south"))
    assert db.info().sources == {"north": 1, "south": 1}
    assert "front" not in standing(db)


def test_tiles_that_share_only_a_name_or_only_ids_are_refused(db, db_path):
    db.import_site(site())
    before = ledger_rows(db_path)
    with pytest.raises(InputError, match="--source with a new name"):
        db.import_site(site(building("front", "other", east_m=1000)))
    with pytest.raises(InputError, match="unique across sources"):
        db.import_site(site(building("front", east_m=1000), name="east"))
    assert ledger_rows(db_path) == before


def test_a_dry_run_reports_what_an_import_would_and_changes_nothing(street, db_path):
    before, changed = ledger_rows(db_path), site(building("front", height_m=9), building("behind", "new"))
    dry = street.import_site(changed, dry_run=True).changes
    assert ledger_rows(db_path) == before
    assert (dry.added, dry.changed, dry.dropped, dry.panoramas_in_reach) == (1, 1, 2, 1)
    assert street.import_site(changed).changes == dry


def test_an_operators_edits_and_removals_outlast_imports(street):
    street.edit_building("front", {"name": "Town hall"})
    street.remove_building("opposite")
    renamed = building("front", name="Old hall", address="1 High St")
    assert street.import_site(site(renamed, building("opposite", height_m=14))).changes.kept_removed == 1
    (only,) = street.recognize(query_photo(FRONT)).candidates
    assert only.attributes == {"name": "Town hall", "address": "1 High St"}
    assert street.import_site(site(renamed)).changes.dropped == 0


@pytest.mark.parametrize("by_operator", [True, False])
def test_a_removed_buildings_facade_is_never_credited_to_the_one_behind(street, by_operator):
    if by_operator:
        street.remove_building("front")
    else:
        street.import_site(site("behind", "opposite"))
    for later in (
        lambda: None,
        lambda: street.correct_pose("p", replace(street.pose_of("p"), heading_deg=0.2)),
        lambda: street.add([panorama("older", captured_at=LAST_YEAR), panorama("undated", captured_at=None)]),
        street.reindex,
    ):
        later()
        assert candidates(street, FRONT) == ["opposite"]

    street.add(panorama("newer", ("behind",), captured_at=datetime.now(UTC) + timedelta(seconds=1)))
    assert named(street, BEHIND) == "behind"


def test_a_restored_building_is_answered_also_by_panoramas_added_meanwhile(street):
    street.remove_building("front")
    street.add(panorama("meanwhile"))
    street.restore_building("front")
    assert named(street, FRONT) == "front"
    assert street.capture("meanwhile").building_ids == ("front", "opposite")
    with pytest.raises(InputError, match="has not been removed"):
        street.restore_building("front")


def test_a_building_that_its_source_dropped_returns_with_it(street):
    street.import_site(site("behind", "opposite"))
    street.import_site(site())
    assert named(street, FRONT) == "front"


def test_a_renumbered_building_is_answered_by_its_new_id(street):
    street.import_site(site(building("front", "w1"), "behind", "opposite"))
    assert candidates(street, FRONT) == ["w1", "opposite"]


def test_a_panorama_sees_buildings_across_the_antimeridian(db):
    moved = affinity.translate(footprint("front"), -179.99992 - HERE.lon)
    db.add(panorama(position=Position(HERE.lat, 179.99999)))
    db.import_site(site(extrude("front", moved, 15)))
    assert db.capture("p").building_ids == ("front",)
