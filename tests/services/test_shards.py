"""Shards and replicas give the answers of one embedded database."""

import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import terrace
from facade_photos import query_photo
from running import System, eventually
from store.checks import photo

import garosu
from garosu import Position, UnavailableError
from garosu.store.replication.cells import shard_of

SHARDS = 2


def astride_a_border(start):
    """Two positions 40 m apart, north and south, in different shards."""
    steps = (start.moved(0, 40 * step) for step in itertools.count())
    return next((a, b) for a, b in itertools.pairwise(steps) if shard_of(a, SHARDS) != shard_of(b, SHARDS))


SOUTH, NORTH = astride_a_border(Position(37.52, 127.02))
_ACROSS = ([Position(-17 + step / 100, lon) for lon in (179.9998, -179.9998)] for step in itertools.count())
WEST, EAST = next(pair for pair in _ACROSS if shard_of(pair[0], SHARDS) != shard_of(pair[1], SHARDS))
FAR = next(p for p in (SOUTH.moved(3000 * n, 0) for n in itertools.count(1)) if shard_of(p, SHARDS) == 0)
CAPTURES = [
    # More views of one building than a shortlist takes, and its twin, on both sides of the border.
    *(photo(0, id=f"many-{n}", position=(SOUTH, NORTH)[n % 2]) for n in range(6)),
    photo(0, id="twin", building_id="twin", position=NORTH),
    photo(1, id="north", position=NORTH),
    photo(2, id="west", position=WEST),
    photo(3, id="east", position=EAST),
    photo(4, id="nowhere"),
    photo(5, id="far", position=FAR),
]


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    database = garosu.create(tmp_path_factory.mktemp("db"), "fast")
    database.add(CAPTURES)
    return database


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    with System(
        tmp_path_factory.mktemp("system"), "--shards", SHARDS, "--replicas", 2, history_s=5
    ) as running:
        running.open().add(CAPTURES)
        yield running


def assert_same_answers(system, embedded):
    served = system.open()
    for seed, position in [
        (0, SOUTH),
        (1, SOUTH),
        (0, None),
        (2, EAST),
        (3, WEST),
        (4, FAR),
        (5, None),
        (9, NORTH),
    ]:
        asked = {"photo": query_photo(seed), "position": position, "top": 20}
        assert served.recognize(**asked) == embedded.recognize(**asked)


def descriptors(system, service):
    return [
        [system.metric(f"{service}-{s}-{r}", "garosu_descriptors") for r in range(2)] for s in range(SHARDS)
    ]


def test_borders_the_antimeridian_and_no_gps_give_the_unsharded_answer(system, embedded):
    assert_same_answers(system, embedded)
    assert system.open().recognize(query_photo(3), position=WEST).building_id == "b3"


def test_panoramas_in_two_shards_give_the_unsharded_buildings_and_camera(system, db):
    """One stands on each side of the border."""
    steps = (SOUTH.moved(0, step / 2) for step in itertools.count(1))
    origin = next(step for step in steps if shard_of(step, SHARDS) != shard_of(SOUTH, SHARDS))
    panoramas = [
        terrace.panorama(origin, 2, -0.6, "terrace-a"),
        terrace.panorama(origin, 0, 0.4, "terrace-b"),
    ]
    served, (visitors_photo, _) = system.open(), terrace.photo()
    for database in (served, db):
        database.import_site(terrace.site(origin))
        database.add(panoramas)
        database.remove_building("west")
    for thorough in (False, True):
        ours, theirs = (d.recognize(visitors_photo, position=origin, thorough=thorough) for d in (served, db))
        assert [building.attributes["name"] for building in ours.buildings] == [
            "The middle house",
            "The east house",
        ]
        assert ours.as_json()["buildings"] == theirs.as_json()["buildings"]
        assert ours.camera == theirs.camera is not None
    served.remove_captures(["terrace-a", "terrace-b"])


def test_a_capture_that_moves_cell_leaves_nothing_behind(system):
    db = system.open()
    for position in (SOUTH, NORTH):
        db.add(photo(6, id="mover", position=position))
        shards = [shard_of(capture.position, SHARDS) for capture in CAPTURES] + [shard_of(position, SHARDS)]
        expected = [[2 * shards.count(shard)] * 2 for shard in range(SHARDS)]
        eventually(lambda: descriptors(system, "retriever") == descriptors(system, "verifier") == expected)  # noqa: B023
    db.remove_captures("mover")


@pytest.mark.parametrize(
    ("names", "how"), [("retriever-0-0 verifier-1-1 extractor-0", "KILL"), ("retriever-1-0", "TERM")]
)
def test_with_two_replicas_losing_one_fails_no_query(system, names, how):
    db, ending, answers = system.open(), threading.Event(), []

    def ask():
        while not ending.wait(0.02):
            answers.append(db.recognize(query_photo(1)).building_id)

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask)
        try:
            eventually(lambda: answers)
            list(
                ThreadPoolExecutor().map(
                    lambda name: system.restart(name, signal.Signals[f"SIG{how}"]), names.split()
                )
            )
        finally:
            ending.set()
        asking.result()
    assert len(answers) > 5 and set(answers) == {"b1"}


def test_a_replica_that_was_away_while_a_removal_was_forgotten_starts_afresh(system):
    db, away = system.open(), f"retriever-{shard_of(FAR, SHARDS)}-0"
    count = system.metric(away, "garosu_descriptors")
    db.add(photo(6, id="brief", position=FAR))
    eventually(lambda: system.metric(away, "garosu_descriptors") == count + 2)
    system.kill(away, signal.SIGSTOP)
    try:
        db.remove_captures("brief")
        removal = system.stream_state("GAROSU_LOG").last_seq
        db.edit_building("b5", {})  # the last entry is never deleted
        eventually(
            lambda: any(line.get("up_to", 0) >= removal for line in system.log("indexer")), pause_s=0.3
        )
        time.sleep(0.5)
    finally:
        system.kill(away, signal.SIGCONT)
    eventually(lambda: any("starting afresh" in line["event"] for line in system.log(away)))
    eventually(
        lambda: system.metric(away, "garosu_ready") and system.metric(away, "garosu_descriptors") == count
    )


def test_a_shard_that_is_down_is_named_and_only_if_it_is_needed(system):
    db, names = system.open(), ("retriever-1-0", "retriever-1-1")
    for name in names:
        system.kill(name, signal.SIGSTOP)
    try:
        with pytest.raises(UnavailableError, match="retriever of shard 1"):
            db.recognize(query_photo(0))
        assert eventually(lambda: db.recognize(query_photo(5), position=FAR)).building_id == "b5"
    finally:
        for name in names:
            system.kill(name, signal.SIGCONT)


def test_the_number_of_shards_changes_with_no_extraction(system, embedded):
    before = system.addresses
    system.__exit__()
    with System(system.folder, "--shards", 3) as resharded:
        assert_same_answers(resharded, embedded)
        assert resharded.addresses["nats"] == before["nats"]
        assert resharded.metric("extractor-ingest", "garosu_extraction_seconds_count") == 0
    assert not list(system.folder.glob("state/*-of-2.*"))
