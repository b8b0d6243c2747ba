"""Descriptors laid out column by column in one immutable buffer, which can be a mapped file."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from garosu.arrays import I64
from garosu.features.descriptor import (
    CODE_WORDS,
    COVERAGE_SIDE,
    LEARNED_SHAPE,
    RESIDUAL_WORDS,
    Descriptor,
    LocalCodes,
    WordCodes,
)
from garosu.geo import Position

_ALIGNMENT = 64
_LENGTH_BYTES = 8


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
    shape: tuple[int, ...]
    """Of one item. A row has one item, or one for each of its keypoints or words."""
    of: Callable[[Row], Any]


_COLUMNS = {
    "revisions": _Column("<i8", (), lambda row: row.revision),
    "positions": _Column(
        "<f8", (2,), lambda row: (row.position.lat, row.position.lon) if row.position else (math.nan,) * 2
    ),
    "views": _Column("<i8", (), lambda row: row.descriptor.view),
    "sizes": _Column("<i8", (2,), lambda row: row.descriptor.local.size),
    "point_counts": _Column("<u2", (), lambda row: len(row.descriptor.depths)),
    "word_counts": _Column("<u2", (), lambda row: len(row.descriptor.words.words)),
    "words": _Column("<u2", (), lambda row: row.descriptor.words.words),
    "residuals": _Column("<u8", (RESIDUAL_WORDS,), lambda row: row.descriptor.words.residuals),
    "learned": _Column("<u8", LEARNED_SHAPE, lambda row: () if (c := row.descriptor.learned) is None else c),
    "coverage": _Column("u1", (COVERAGE_SIDE, COVERAGE_SIDE // 8), lambda row: row.descriptor.coverage),
    "points": _Column("<u2", (3,), lambda row: row.descriptor.local.points),
    "codes": _Column("<u8", (CODE_WORDS,), lambda row: row.descriptor.local.codes),
    "depths": _Column("<u2", (), lambda row: row.descriptor.depths),
}


@dataclass(frozen=True, slots=True)
class _Index:
    building_ids: list[str]
    capture_ids: list[str]
    spans: dict[str, tuple[int, int]]


def write_segment(file: BinaryIO, rows: Sequence[Row]) -> None:
    """Streams, so that merging mapped segments needs no memory to speak of."""
    spans = {}
    for name, column in _COLUMNS.items():
        file.write(bytes(-file.tell() % _ALIGNMENT))
        start = file.tell()
        for row in rows:
            file.write(np.asarray(column.of(row), column.dtype).tobytes())
        spans[name] = start, file.tell()
    index = _Index([row.descriptor.building_id for row in rows], [row.capture_id for row in rows], spans)
    encoded = msgspec.msgpack.encode(index)
    file.write(encoded + len(encoded).to_bytes(_LENGTH_BYTES, "little"))


class Segment:
    def __init__(self, buffer: Any) -> None:
        """Raises ValueError unless the columns fit together: the kernels check no bounds."""
        content = memoryview(buffer).toreadonly()
        length = int.from_bytes(content[-_LENGTH_BYTES:], "little")
        index = msgspec.msgpack.decode(content[-_LENGTH_BYTES - length : -_LENGTH_BYTES], type=_Index)
        if index.spans.keys() != _COLUMNS.keys():
            raise ValueError("its columns are not the expected ones")
        self.building_ids, self.capture_ids = index.building_ids, index.capture_ids
        self.columns: dict[str, np.ndarray] = {
            name: np.frombuffer(content[slice(*index.spans[name])], column.dtype).reshape(-1, *column.shape)
            for name, column in _COLUMNS.items()
        }
        self.word_starts = _starts(self.columns["word_counts"])
        self._point_starts = _starts(self.columns["point_counts"])
        lengths = dict.fromkeys(_COLUMNS, len(self.building_ids))
        lengths |= dict.fromkeys(("words", "residuals"), int(self.word_starts[-1]))
        lengths |= dict.fromkeys(("points", "codes", "depths"), int(self._point_starts[-1]))
        lengths["learned"] *= bool(len(self.columns["learned"]))
        if len(self) != lengths["views"] or any(len(self.columns[name]) != n for name, n in lengths.items()):
            raise ValueError("its columns differ in length")

    def __len__(self) -> int:
        return len(self.capture_ids)

    def key(self, row: int) -> Key:
        return Key(self.building_ids[row], self.capture_ids[row], self._views[row])

    @cached_property
    def _views(self) -> list[int]:
        return self.columns["views"].tolist()

    @cached_property
    def rows_by_key(self) -> dict[tuple[str, str, int], int]:
        keys = zip(self.building_ids, self.capture_ids, self._views, strict=True)
        return dict(zip(keys, range(len(self)), strict=True))

    @cached_property
    def rows_by_building(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, building_id in enumerate(self.building_ids):
            rows.setdefault(building_id, []).append(row)
        return rows

    def descriptor(self, row: int) -> Descriptor:
        """Its arrays are views into the segment."""
        columns = self.columns
        points = slice(*self._point_starts[row : row + 2])
        words = slice(*self.word_starts[row : row + 2])
        width, height = columns["sizes"][row].tolist()
        return Descriptor(
            self.building_ids[row],
            self._views[row],
            LocalCodes(
                (width, height), columns["points"][points], columns["codes"][points].reshape(CODE_WORDS, -1)
            ),
            WordCodes(columns["words"][words], columns["residuals"][words]),
            columns["coverage"][row],
            columns["depths"][points],
            columns["learned"][row] if len(columns["learned"]) else None,
        )

    def row(self, row: int) -> Row:
        lat, lon = self.columns["positions"][row].tolist()
        position = None if math.isnan(lat) else Position(lat, lon)
        return Row(self.capture_ids[row], int(self.columns["revisions"][row]), position, self.descriptor(row))


def _starts(counts: np.ndarray) -> I64:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
