"""Adding captures in bulk: extraction on all cores, and a durable commit about every second."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from garosu.captures.capture import Capture
from garosu.errors import InputError
from garosu.features.extractor import Extractor
from garosu.parallel import Progress, map_in_order
from garosu.store.events import CapturePut, CaptureRecord
from garosu.store.extraction import Source, extract_among, read_source
from garosu.store.folder import Folder
from garosu.store.index import Index
from garosu.store.jobs import Outcome, Status
from garosu.store.rules import PutCapture, wanted, with_correction

SUPERSEDED = "was removed or replaced by a later command"

_Item = TypeVar("_Item")
_COMMIT_EVERY_S = 1.0
_MOST_PER_COMMIT = 256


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
    folder: Folder, index: Index, extractor: Extractor, captures: Mapping[int, Capture], on_progress: Progress
) -> list[Outcome]:
    """`captures` are by their revisions."""
    uses_of_id = Counter(capture.id for capture in captures.values() if capture.id)

    def prepare(revision: int) -> Extracted | Outcome:
        capture = captures[revision]
        try:
            source = read_source(capture)
            held = index.captures.held(source.record.id)
            source = replace(source, record=with_correction(held, source.record))
            # An id that is listed twice may hold something else by the time that its turn comes.
            if uses_of_id[source.record.id] < 2 and not wanted(held, source.record, capture.id is not None):
                return not_added(index, source.record, capture.label)
            put = extract_among(index, source, revision, extractor)
            return Extracted(source, PutCapture(put, may_replace=capture.id is not None))
        except InputError as error:
            return Outcome(capture.label, "failed", capture.id, str(error))

    outcomes: list[Outcome] = []
    on_progress(0, len(captures))
    for batch in in_batches(map_in_order(prepare, captures)):
        committed = iter(commit(folder, index, [item for item in batch if isinstance(item, Extracted)]))
        outcomes += [item if isinstance(item, Outcome) else next(committed) for item in batch]
        on_progress(len(outcomes), len(captures))
    return outcomes


def commit(folder: Folder, index: Index, batch: Sequence[Extracted], renew: bool = False) -> list[Outcome]:
    if not batch:
        return []
    outcomes, files = [], []
    pending: dict[str, CapturePut] = {}
    with folder.writing(index):
        for item in batch:
            if item.command.id in pending:
                # The second of two with one id is judged against the first.
                index.record(list(pending.values()))
                pending.clear()
            is_taken, outcome = judge(index, item.command, item.source.picture.name, renew)
            outcomes.append(outcome)
            if is_taken:
                pending[item.command.id] = item.command.put
                files += item.source.files
        folder.keep_files(index, files)
        index.record(list(pending.values()))
    return outcomes


def judge(index: Index, command: PutCapture, name: str, renew: bool) -> tuple[bool, Outcome]:
    """Whether a put is to be recorded. With `renew`, an unchanged capture takes its revision too."""
    record, held = command.put.info.record, index.captures.held(command.id)
    differs = wanted(held, record, command.may_replace)
    if not ((differs or renew) and index.decide(command)):
        return False, not_added(index, record, name)
    status: Status = "added" if not (held and held.record) else "replaced" if differs else "unchanged"
    undone = held and held.record and held.record.correction and not record.correction
    note = f"{name}: its new pose or image undoes an earlier `garosu pose`" if undone else None
    return True, Outcome(name, status, record.id, note, command.put.info if differs else None)


def not_added(index: Index, record: CaptureRecord, name: str) -> Outcome:
    info = index.captures.info(record.id)
    if info and info.record == record:
        return Outcome(name, "unchanged", record.id)
    if info and info.record.image == record.image:
        reason = (
            f"is already capture {record.id}, with another {_difference(info.record, record)}. "
            "Remove that, or give its id in a table to replace it"
        )
    else:
        reason = SUPERSEDED
    return Outcome(name, "skipped", record.id, f"{name}: {reason}")


def _difference(old: CaptureRecord, new: CaptureRecord) -> str:
    names = ("building_id", "mask", "position", "pose", "captured_at", "collection", "reference", "align")
    return " and ".join(name for name in names if getattr(old, name) != getattr(new, name))
