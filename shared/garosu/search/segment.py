"""Descriptors laid out column by column in one immutable buffer, which can be a mapped file."""

import io
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any, BinaryIO, Literal, NamedTuple

import msgspec
import numpy as np

from garosu.arrays import F64, I64, Bools
from garosu.features.descriptor import (
    COVERAGE_SIDE,
    LAYOUTS,
    LEARNED_SHAPE,
    OWN,
    PATCHES_SHAPE,
    Descriptor,
    Layout,
    LocalCodes,
)
from garosu.geo import Position

_ALIGNMENT = 64
_LENGTH_BYTES = 8

Codes = Literal["global", "local"]
"""A retriever holds only the first, and a verifier only the second."""
ALL_CODES: tuple[Codes, ...] = ("global", "local")


class Key(NamedTuple):
    """Names a descriptor. Ties between scores go to the smaller key."""

    building_id: str
    capture_id: str
    view: int


@dataclass(frozen=True, slots=True)
class Row:
    capture_id: str
    revision: int
    position: Position | None
    descriptor: Descriptor


@dataclass(frozen=True, slots=True)
class _Column:
    dtype: str
    shape: tuple[int, ...] | str
    """Of one item, or the field of the layout that gives its width."""
    of: Callable[[Row], Any]
    codes: Codes | None = None
    counted_by: str | None = None
    """The column that says how many items each row has, if not one."""


_COLUMNS = {
    "revisions": _Column("<i8", (), lambda row: row.revision),
    "positions": _Column(
        "<f8", (2,), lambda row: (row.position.lat, row.position.lon) if row.position else (math.nan,) * 2
    ),
    "views": _Column("<i8", (), lambda row: row.descriptor.view),
    "sizes": _Column("<i8", (2,), lambda row: row.descriptor.local.size),
    "point_counts": _Column("<u2", (), lambda row: len(row.descriptor.depths)),
    "word_counts": _Column("<u2", (), lambda row: len(row.descriptor.words.words)),
    "words": _Column("<u2", (), lambda row: row.descriptor.words.words, "global", "word_counts"),
    "residuals": _Column(
        "<u8", "residual_words", lambda row: row.descriptor.words.residuals, "global", "word_counts"
    ),
    "learned": _Column(
        "<u8", LEARNED_SHAPE, lambda row: () if (c := row.descriptor.learned) is None else c, "global"
    ),
    "patches": _Column(
        "<u8", PATCHES_SHAPE, lambda row: () if (c := row.descriptor.patches) is None else c, "global"
    ),
    "coverage": _Column(
        "u1", (COVERAGE_SIDE, COVERAGE_SIDE // 8), lambda row: row.descriptor.coverage, "local"
    ),
    "points": _Column(
        "<u2", "point_fields", lambda row: row.descriptor.local.points, "local", "point_counts"
    ),
    "codes": _Column("<u8", "code_words", lambda row: row.descriptor.local.codes, "local", "point_counts"),
    "depths": _Column("<u2", (), lambda row: row.descriptor.depths, "local", "point_counts"),
}
_OF_DEFAULT_ONLY = ("learned", "patches")


@dataclass(frozen=True, slots=True)
class _Index:
    building_ids: list[str]
    capture_ids: list[str]
    spans: dict[str, tuple[int, int]]
    layout: Layout = OWN
    held: tuple[Codes, ...] = ALL_CODES


def write_segment(file: BinaryIO, rows: Sequence[Row], held: Collection[Codes] = ALL_CODES) -> None:
    def pieces(name: str, column: _Column) -> Iterable[np.ndarray]:
        is_held = column.codes is None or column.codes in held
        return (np.ascontiguousarray(column.of(row), column.dtype) for row in rows if is_held)

    ids = [row.descriptor.building_id for row in rows], [row.capture_id for row in rows]
    _write(file, pieces, _Index(*ids, {}, rows[0].descriptor.layout, tuple(held)))


def merge_segments(file: BinaryIO, sources: Sequence[tuple["Segment", Bools]]) -> None:
    """Copies the marked rows run by run, so that merging mapped segments needs no memory to speak of."""

    def pieces(name: str, column: _Column) -> Iterable[np.ndarray]:
        for segment, kept in sources:
            edges = np.flatnonzero(np.diff(kept, prepend=False, append=False))
            edges = segment.starts[column.counted_by][edges] if column.counted_by else edges
            yield from (segment.columns[name][start:stop] for start, stop in edges.reshape(-1, 2))

    building_ids = chain.from_iterable(compress(s.building_ids, kept) for s, kept in sources)
    capture_ids = chain.from_iterable(compress(s.capture_ids, kept) for s, kept in sources)
    first = sources[0][0]
    _write(file, pieces, _Index(list(building_ids), list(capture_ids), {}, first.layout, first.held))


def _write(file: BinaryIO, pieces: Callable[[str, _Column], Iterable[np.ndarray]], index: _Index) -> None:
    for name, column in _COLUMNS.items():
        file.write(bytes(-file.tell() % _ALIGNMENT))
        start = file.tell()
        file.writelines(piece.data for piece in pieces(name, column))
        index.spans[name] = start, file.tell()
    encoded = msgspec.msgpack.encode(index)
    file.write(encoded + len(encoded).to_bytes(_LENGTH_BYTES, "little"))


def segment_in_memory(rows: Sequence[Row], held: Collection[Codes] = ALL_CODES) -> "Segment":
    file = io.BytesIO()
    write_segment(file, rows, held)
    return Segment(file.getvalue())


class Segment:
    def __init__(self, buffer: Any) -> None:
        """Raises ValueError unless the columns fit together: the kernels check no bounds."""
        content = memoryview(buffer).toreadonly()
        length = int.from_bytes(content[-_LENGTH_BYTES:], "little")
        index = msgspec.msgpack.decode(content[-_LENGTH_BYTES - length : -_LENGTH_BYTES], type=_Index)
        # Extractor 1 made no patch codes.
        index.spans.setdefault("patches", (0, 0))
        if index.spans.keys() != _COLUMNS.keys() or index.layout not in LAYOUTS:
            raise ValueError("its columns are not the expected ones")
        self.size_bytes, self.layout, self.held = len(content), index.layout, index.held
        self.building_ids, self.capture_ids = index.building_ids, index.capture_ids
        self.columns: dict[str, np.ndarray] = {}
        for name, column in _COLUMNS.items():
            shape = (getattr(self.layout, column.shape),) if isinstance(column.shape, str) else column.shape
            items = np.frombuffer(content[slice(*index.spans[name])], column.dtype)
            self.columns[name] = items.reshape(-1, *shape)
        self.starts = {name: _starts(self.columns[name]) for name in ("word_counts", "point_counts")}
        for name, column in _COLUMNS.items():
            expected = self.starts[column.counted_by][-1] if column.counted_by else len(self.building_ids)
            is_unused = name in _OF_DEFAULT_ONLY and not len(self.columns[name])
            is_absent = is_unused or column.codes not in (None, *self.held)
            if len(self.columns[name]) != (0 if is_absent else expected) or len(self) != len(
                self.building_ids
            ):
                raise ValueError("its columns differ in length")

    def __len__(self) -> int:
        return len(self.capture_ids)

    def key(self, row: int) -> Key:
        return Key(self.building_ids[row], self.capture_ids[row], self._views[row])

    def rows_by_key(self, capture_id: str) -> dict[tuple[str, str, int], int]:
        return {
            (self.building_ids[r], capture_id, self._views[r]): r for r in self.rows_by_capture[capture_id]
        }

    @cached_property
    def _views(self) -> list[int]:
        return self.columns["views"].tolist()

    @cached_property
    def rows_by_capture(self) -> dict[str, range]:
        """A capture's rows are written together, and stay together."""
        stops = dict(zip(self.capture_ids, range(1, len(self) + 1), strict=True))
        return dict(zip(stops, map(range, [0, *stops.values()], stops.values()), strict=False))

    @cached_property
    def capture_numbers(self) -> I64:
        """For each row."""
        return np.repeat(np.arange(len(self.rows_by_capture)), list(map(len, self.rows_by_capture.values())))

    @cached_property
    def capture_positions(self) -> F64:
        """(2, C): latitudes and longitudes, or NaN."""
        return self.columns["positions"][[rows.start for rows in self.rows_by_capture.values()]].T

    @cached_property
    def rows_by_building(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, building_id in enumerate(self.building_ids):
            rows.setdefault(building_id, []).append(row)
        return rows

    def local(self, row: int) -> LocalCodes:
        """Its arrays are views into the segment."""
        points = slice(*self.starts["point_counts"][row : row + 2])
        width, height = self.columns["sizes"][row].tolist()
        codes = self.columns["codes"][points].reshape(self.layout.code_words, -1)
        return LocalCodes((width, height), self.columns["points"][points], codes)


def _starts(counts: np.ndarray) -> I64:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
