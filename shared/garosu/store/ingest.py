"""Adding captures in bulk: extraction on all cores, and a durable commit about every second."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from garosu.captures.capture import Capture
from garosu.errors import InputError
from garosu.features.extractor import Extractor
from garosu.parallel import Progress, map_in_order
from garosu.store.events import CaptureInfo, CapturePut, CaptureRecord
from garosu.store.extraction import Source, extract, read_source
from garosu.store.folder import Folder
from garosu.store.index import Index
from garosu.store.rules import PutCapture, wanted, with_correction

Status = Literal["added", "replaced", "unchanged", "skipped", "failed"]

_Item = TypeVar("_Item")
_COMMIT_EVERY_S = 1.0
_MOST_PER_COMMIT = 256


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one capture."""

    image: str
    status: Status
    capture_id: str | None = None
    reason: str | None = None
    """Why it failed or was skipped, or what replacing it undid, with the file's name."""
    info: CaptureInfo | None = field(default=None, repr=False)
    """If it was added or replaced."""


@dataclass(frozen=True, slots=True)
class Extracted:
    source: Source
    command: PutCapture


def in_batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    """Often enough that little is lost in a crash, and seldom enough that syncing costs little."""
    batch, since = [], time.monotonic()
    for item in items:
        batch.append(item)
        if len(batch) >= _MOST_PER_COMMIT or time.monotonic() - since >= _COMMIT_EVERY_S:
            yield batch
            batch, since = [], time.monotonic()
    if batch:
        yield batch


def add_captures(
    folder: Folder, index: Index, extractor: Extractor, captures: Sequence[Capture], on_progress: Progress
) -> list[Outcome]:
    with folder.writing(index):
        first_revision = index.next_revision(len(captures))
    uses_of_id = Counter(capture.id for capture in captures if capture.id)

    def prepare(number: int) -> Extracted | Outcome:
        capture = captures[number]
        try:
            source = read_source(capture)
            held = index.captures.held(source.record.id)
            source = replace(source, record=with_correction(held, source.record))
            # An id that is listed twice may hold something else by the time that its turn comes.
            if uses_of_id[source.record.id] < 2 and not wanted(held, source.record, capture.id is not None):
                return _not_added(index, source)
            put = extract(source, first_revision + number, extractor, index)
            return Extracted(source, PutCapture(put, may_replace=capture.id is not None))
        except InputError as error:
            image = capture.id or "image" if isinstance(capture.image, bytes) else str(capture.image)
            return Outcome(image, "failed", capture.id, str(error))

    outcomes: list[Outcome] = []
    on_progress(0, len(captures))
    for batch in in_batches(map_in_order(prepare, range(len(captures)))):
        committed = iter(commit(folder, index, [item for item in batch if isinstance(item, Extracted)]))
        outcomes += [item if isinstance(item, Outcome) else next(committed) for item in batch]
        on_progress(len(outcomes), len(captures))
    return outcomes


def commit(folder: Folder, index: Index, batch: Sequence[Extracted], renew: bool = False) -> list[Outcome]:
    """With `renew`, a capture that is already here takes the new revision all the same."""
    if not batch:
        return []
    outcomes = []
    pending: dict[str, CapturePut] = {}
    with folder.writing(index):
        for item in batch:
            record = item.source.record
            if record.id in pending:
                # The second of two with one id is judged against the first.
                index.record(list(pending.values()))
                pending.clear()
            held = index.captures.held(record.id)
            differs = wanted(held, record, item.command.may_replace)
            if not ((differs or renew) and index.decide(item.command)):
                outcomes.append(_not_added(index, item.source))
                continue
            pending[record.id] = item.command.put
            for content in item.source.files:
                folder.keep_file(index, content)
            status: Status = "added" if not (held and held.record) else "replaced" if differs else "unchanged"
            info = item.command.put.info if differs else None
            name = item.source.picture.name
            undone = held and held.record and held.record.correction and not record.correction
            note = f"{name}: its new pose or image undoes an earlier `garosu pose`" if undone else None
            outcomes.append(Outcome(name, status, record.id, note, info))
        index.record(list(pending.values()))
    return outcomes


def _not_added(index: Index, source: Source) -> Outcome:
    name, record = source.picture.name, source.record
    info = index.captures.info(record.id)
    if info and info.record == record:
        return Outcome(name, "unchanged", record.id)
    if info and info.record.image == record.image:
        reason = (
            f"is already capture {record.id}, with another {_difference(info.record, record)}. "
            "Remove that, or give its id in a table to replace it"
        )
    else:
        reason = "was removed or replaced by a later command"
    return Outcome(name, "skipped", record.id, f"{name}: {reason}")


def _difference(old: CaptureRecord, new: CaptureRecord) -> str:
    names = ("building_id", "mask", "position", "pose", "captured_at", "collection")
    return " and ".join(name for name in names if getattr(old, name) != getattr(new, name))
