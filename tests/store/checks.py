"""Short ways to fill a database, to ask it, and to look into its folder."""

import hashlib

from facade_photos import query_photo, reference_photo

from garosu import Capture
from garosu.store.folder import Folder
from garosu.store.selection import Selection


def photo(seed, **fields):
    return Capture(reference_photo(seed), **{"building_id": f"b{seed}"} | fields)


def statuses(outcomes):
    return [outcome.status for outcome in outcomes]


def ids(db, selection=Selection()):
    return [info.record.id for info in db.captures(selection)]


def named(db, seed):
    """The first candidate, whatever its confidence: calibration is not the store's business."""
    return db.recognize(query_photo(seed), min_confidence=0).building_id


def candidates(db, seed):
    return [candidate.building_id for candidate in db.recognize(query_photo(seed), top=100).candidates]


def digest(content):
    return hashlib.sha256(content).hexdigest()


def stored_images(path):
    return {file.name for file in path.glob("images/*/*")}


def segment_files(path):
    return sorted(path.glob("index-*/segments/*"))


def stack_keys(path):
    """Of photos: one for each, having checked that its frontal look is there too."""
    folder = Folder(path)
    parts = folder.stack(folder.index()).parts
    keys = sorted(part.segment.key(row) for part in parts for row in part.alive.nonzero()[0])
    assert [key._replace(view=1) for key in keys[::2]] == keys[1::2]
    return keys[::2]


def ledger_rows(path):
    ledger = Folder(path).index().ledger
    return [
        ledger.run(f"SELECT * FROM {table}") for table in ("counters", "captures", "buildings", "segments")
    ]


def assert_no_orphans(path):
    index = Folder(path).index()
    records = [info.record for info in index.captures.infos(Selection())]
    assert stored_images(path) == {file for record in records for file in (record.image, record.mask) if file}
    assert [file.name for file in segment_files(path)] == sorted(index.segments.parts())
    assert list(path.glob("index-*")) == [index.path]
