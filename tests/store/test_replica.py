"""A replica, against a plain dictionary of what the log says."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest
from facade_photos import reference_photo
from planted import HERE

from garosu import Capture, Position
from garosu.store.events import CaptureRemoved
from garosu.store.folder import Folder
from garosu.store.replication.cells import shard_of
from garosu.store.replication.entry import Cursor, Entry, Generation, Generations
from garosu.store.replication.replica import Replica


@pytest.fixture
def put(db, db_path):
    db.add(Capture(reference_photo(0), "b0"))
    whole = next(Folder(db_path).index().captures.puts())
    return replace(whole, descriptors=whole.descriptors[:1], info=replace(whole.info, descriptor_count=1))


def moved(put, capture_id, revision, position):
    info = replace(put.info, record=replace(put.info.record, id=capture_id, position=position))
    return replace(put, id=capture_id, revision=revision, info=info)


def held(stack):
    rows = [(part.segment, row) for part in stack.parts for row in part.alive.nonzero()[0]]
    return sorted((segment.capture_ids[row], segment.columns["revisions"][row]) for segment, row in rows)


@pytest.mark.parametrize("seed", range(3))
def test_it_equals_its_log_through_compactions_and_crashes(put, tmp_path, seed):
    chance, live = random.Random(seed), {}
    log = [Entry.of([], b"", Generations(Generation("fast", put.fingerprint, b"")), 0)]
    (folder := tmp_path / "replica").mkdir()
    replica = Replica(folder, "global", 1, 2)
    for revision in range(1, 150):
        capture_id, position = f"c{chance.randrange(25)}", HERE.moved(0, 600 * chance.randrange(6))
        event = chance.choice(
            [moved(put, capture_id, revision, position)] * 2 + [CaptureRemoved(capture_id, revision)]
        )
        live[capture_id] = None if isinstance(event, CaptureRemoved) else (revision, shard_of(position, 2))
        log.append(Entry.of([event], b"", None, 0))
        if chance.random() < 0.1:
            replica = Replica(folder, "global", 1, 2)
        for sequence in range(replica.cursor.applied, len(log)):
            replica.apply(sequence + 1, log[sequence])
        if chance.random() < 0.3:
            replica.tidy()
        everywhere = sorted((id_, *state) for id_, state in live.items() if state)
        assert held(replica.contents.everywhere) == [row[:2] for row in everywhere]
        assert held(replica.contents.own) == [row[:2] for row in everywhere if row[2] == 1]
    replica.tidy()
    assert len(list(folder.glob("*.segment"))) == len(replica.contents.parts) < 15
    assert not any(part.segment.columns["codes"].size for _, part in replica.contents.parts.values())

    assert Replica(folder, "global", 1, 2).cursor == replica.cursor
    snapshot = (folder / "snapshot").read_bytes()
    (folder / "snapshot").write_bytes(snapshot.replace(b"version\x02", b"version\x01"))
    assert Replica(folder, "global", 1, 2).cursor == Cursor()
    (folder / "snapshot").write_bytes(snapshot)
    next(folder.glob("*.segment")).write_bytes(b"damaged")
    assert Replica(folder, "global", 1, 2).cursor == Cursor()


@pytest.mark.parametrize("lat", [0, 37.5, -60, 84, 89.999])
def test_cells_are_wide_enough_for_a_square_to_touch_few(lat):
    start = Position(lat, 179.99)
    shards = [shard_of(start.moved(east_m, 0), 1024) for east_m in range(0, 4000, 50)]
    assert sum(a != b for a, b in pairwise(shards)) <= 4000 / 400
