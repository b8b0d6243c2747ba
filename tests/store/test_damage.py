import json

import msgspec
import numpy as np
import pytest
from store.checks import assert_no_orphans, ids, named, photo, segment_files, stack_keys
from store.street import building

import garosu
from garosu import DatabaseError
from garosu.store.codec import decode_event, encode_event
from garosu.store.events import BuildingPut
from garosu.store.folder import Folder

DAMAGES = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:-1000]),
    "beheaded": lambda file: file.write_bytes(file.read_bytes()[20_000:]),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("writes_first", [False, True])
def test_a_damaged_segment_is_rebuilt_from_the_events(db_path, damage, writes_first):
    with garosu.create(db_path, "fast") as db:
        db.add(map(photo, range(3)))
    DAMAGES[damage](segment_files(db_path)[0])
    with garosu.open(db_path) as db:
        if writes_first:
            db.remove_building("b2")
        assert named(db, 0) == "b0"
    assert len(stack_keys(db_path)) == 3 - writes_first
    assert_no_orphans(db_path)


@pytest.fixture(scope="module")
def encoded_put(tmp_path_factory):
    path = tmp_path_factory.mktemp("put")
    garosu.create(path, "fast").add(photo(0, id="a"))
    return Folder(path).index().captures.encoded_put("a")


def stored(array):
    return [array.dtype.str, array.shape, array.tobytes()]


def altered(content, path, value):
    event = holder = msgspec.msgpack.decode(content)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = value
    return msgspec.msgpack.encode(event)


def test_an_event_decodes_to_what_was_encoded(encoded_put):
    assert encode_event(decode_event(encoded_put)) == encoded_put


DESCRIPTOR = 2, "descriptors", 0


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ((0,), 2, "format 2.*upgrade"),
        ((1,), "capture_moved", "no event called"),
        ((2, "id"), "other", "do not match"),
        ((2, "revision"), "1", "Expected `int`"),
        ((2, "info", "record", "building_id"), None, "either a labelled photo"),
        ((2, "info", "record", "position"), {"lat": 91, "lon": 0}, "latitude"),
        ((*DESCRIPTOR, "local", "codes"), stored(np.zeros((4, 3), np.uint64)), "shape"),
        ((*DESCRIPTOR, "local", "codes", 0), "<f8", "holds <f8"),
        ((*DESCRIPTOR, "local", "codes", 2), b"short", "damaged"),
        ((*DESCRIPTOR, "local", "codes"), 7, "damaged"),
        ((*DESCRIPTOR, "local", "size"), [0, 640], "cannot measure"),
        ((*DESCRIPTOR, "learned"), stored(np.zeros((2, 6), np.uint64)), "shape"),
        ((*DESCRIPTOR, "view"), 2**63, "view"),
    ],
)
def test_a_malformed_capture_is_refused(encoded_put, path, value, message):
    with pytest.raises(DatabaseError, match=message):
        decode_event(altered(encoded_put, path, value))


def test_an_event_that_is_cut_short_is_refused(encoded_put):
    with pytest.raises(DatabaseError, match="damaged"):
        decode_event(encoded_put[:-1])


@pytest.mark.parametrize("corner", [-1, 8])
def test_a_building_whose_triangles_name_missing_vertices_is_refused(corner):
    content = encode_event(BuildingPut("front", 1, {"s": building("front")}))
    triangles = stored(np.array([[0, 1, corner]], np.int32))
    with pytest.raises(DatabaseError, match="vertices that it lacks"):
        decode_event(altered(content, (2, "shapes", "s", "triangles"), triangles))


@pytest.mark.parametrize(
    ("pointer", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"format": 1, "index": "../elsewhere"}, "damaged"),
        ({"format": 1, "index": "index-0"}, "unable to open"),
        ([], "damaged"),
    ],
)
def test_a_database_with_a_wrong_pointer_is_refused(db, db_path, pointer, message):
    (db_path / "garosu.json").write_text(json.dumps(pointer))
    with pytest.raises(DatabaseError, match=message):
        garosu.open(db_path)


def test_a_database_that_lost_its_pointer_is_not_made_anew(db, db_path):
    db.add(photo(0))
    (db_path / "garosu.json").unlink()
    with pytest.raises(DatabaseError, match="lost its"):
        garosu.create(db_path, "fast")


def test_a_damaged_image_stops_a_reindex_until_its_capture_is_removed(db, db_path):
    db.add([photo(0, id="a"), photo(1, id="b")])
    next(db_path.glob(f"images/*/{db.capture('a').record.image}")).write_bytes(b"rot")
    with pytest.raises(DatabaseError, match="Remove capture a"):
        db.reindex()
    db.remove_captures("a")
    db.reindex()
    assert (ids(db), named(db, 1)) == (["b"], "b1")
