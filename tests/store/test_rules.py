from dataclasses import replace
from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st
from store.street import LAST_YEAR, building

from garosu.store.events import BuildingPut, BuildingRemoved, CaptureInfo, CapturePut, CaptureRecord, standing
from garosu.store.rules import (
    EditBuilding,
    HeldCapture,
    ImportBuilding,
    PutCapture,
    RemoveBuilding,
    RemoveCapture,
    RestoreBuilding,
    WithdrawBuilding,
    apply,
    merged,
)

seeded = settings(derandomize=True, database=None, deadline=None)
LOW, TALL = building("front", height_m=5, name="Low"), building("front", name="Tall")


def put(revision, image="a", site_revision=0, may_replace=True):
    record = CaptureRecord("c", "c.jpg", image, None, "b", None, None, None, None)
    info = CaptureInfo(record, (), 0, 1)
    return PutCapture(CapturePut("c", revision, site_revision, "", info, ()), may_replace)


def held_after(commands):
    held = None
    for command in commands:
        if isinstance(event := apply(held, command), CapturePut):
            held = HeldCapture(event.revision, event.site_revision, event.info.record)
        elif event:
            held = HeldCapture(event.revision, 0, None)
    return held


def building_after(*steps, state=None):
    """Each step is a kind of command and its arguments. They are numbered in order."""
    for revision, (kind, *arguments) in enumerate(steps, state.revision + 1 if state else 1):
        state = apply(state, kind("front", revision, *arguments)) or state
    return state


@seeded
@given(st.lists(st.sampled_from(["a", "b", "c", None]), min_size=1, max_size=8), st.data())
def test_the_highest_revision_wins_in_any_order_and_however_often_delivered(images, data):
    commands = [put(n, image) if image else RemoveCapture("c", n) for n, image in enumerate(images, 1)]
    repeats = data.draw(st.lists(st.sampled_from(commands)))
    held = held_after(data.draw(st.permutations(commands + repeats)))
    assert (held.revision, held.record and held.record.image) == (len(images), images[-1])


@seeded
@given(st.permutations([put(1, site_revision=9), *(put(2, site_revision=n) for n in (0, 1, 1, 2))]))
def test_of_one_revision_the_cut_from_the_newest_site_wins(commands):
    held = held_after(commands)
    assert (held.revision, held.site_revision) == (2, 2)


def test_only_a_users_id_replaces_a_capture():
    assert held_after([put(1, "a"), put(2, "b", may_replace=False)]).record.image == "a"
    assert (
        held_after([put(1, "a"), RemoveCapture("c", 2), put(3, "b", may_replace=False)]).record.image == "b"
    )


STEPS = st.lists(
    st.sampled_from(
        [
            *((ImportBuilding, source, shape) for source in "st" for shape in (LOW, TALL)),
            *((WithdrawBuilding, source, LAST_YEAR) for source in "st"),
        ]
    ),
    max_size=8,
)


@seeded
@given(STEPS, STEPS)
def test_no_import_undoes_an_operators_removal_or_edit(before, after):
    state = building_after(*before, (EditBuilding, {"name": "Mine"}), (RemoveBuilding, LAST_YEAR), *after)
    assert isinstance(state, BuildingRemoved)
    assert (state.by_operator, state.hides_before) == (True, len(before) + 2)
    assert standing(state).attributes["name"] == "Mine"


@seeded
@given(STEPS)
def test_a_building_stands_while_any_source_lists_it(steps):
    listed = {}
    for kind, source, shape in steps:
        listed[source] = shape if kind is ImportBuilding else None
    state = building_after(*steps)
    shapes = state.shapes if isinstance(state, BuildingPut) else {}
    assert shapes == {source: shape for source, shape in listed.items() if shape}


def test_a_late_building_command_changes_nothing():
    state = building_after((ImportBuilding, "s", LOW), (ImportBuilding, "s", TALL))
    assert apply(state, RemoveBuilding("front", 1, LAST_YEAR)) is None
    assert apply(state, ImportBuilding("front", 2, "s", LOW)) is None


def test_importing_an_equal_shape_makes_no_event():
    state = building_after((ImportBuilding, "s", LOW))
    assert apply(state, ImportBuilding("front", 2, "s", replace(LOW))) is None


def test_a_second_removal_keeps_the_date_of_the_first():
    state = building_after((RemoveBuilding, LAST_YEAR), (RemoveBuilding, LAST_YEAR + timedelta(9)))
    assert (state.removed_at, state.hides_before) == (LAST_YEAR, 2)


def test_a_restored_building_has_the_shape_that_was_imported_meanwhile():
    steps = (ImportBuilding, "s", LOW), (RemoveBuilding, LAST_YEAR), (ImportBuilding, "s", TALL)
    assert building_after(*steps, (RestoreBuilding,)).shape is TALL


def test_an_empty_edit_hides_the_files_fact():
    assert building_after((ImportBuilding, "s", LOW), (EditBuilding, {"name": ""})).attributes == {}


def test_a_building_that_another_database_dropped_stands_on_our_own_source():
    theirs = building_after((ImportBuilding, "t", TALL), (WithdrawBuilding, "t", LAST_YEAR))
    assert merged(building_after((ImportBuilding, "s", LOW)), theirs) == BuildingPut("front", 2, {"s": LOW})
