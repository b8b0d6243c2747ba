"""Every live descriptor, as a snapshot that never changes: queries need no lock."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from garosu.arrays import F64, I64, U64, Bools
from garosu.features.descriptor import Descriptor, LocalCodes, WordCodes
from garosu.search.protocols import Area, Hit, limit_per_building
from garosu.search.scoring import learned_scores, word_scores, word_slots
from garosu.search.segment import Key, Segment
from garosu.search.verification import Verification, verify

VIEWS_PER_BUILDING = 4
"""In a shortlist. A building has dozens of views, and would otherwise keep its twin off the list."""


@dataclass(frozen=True, eq=False)
class Part:
    segment: Segment
    alive: Bools
    decoys: Bools | None = None
    """Views of removed buildings. They are never an answer, but a photo of one matches it before its twin."""

    @cached_property
    def searched(self) -> Bools:
        return self.alive if self.decoys is None else self.alive | self.decoys


class Stack:
    """A retriever and a verifier. A change makes a new one over the same segments, and copies no codes."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = tuple(parts)
        self._searched_rows = [np.flatnonzero(part.searched) for part in parts]
        self._length = sum(int(part.alive.sum()) for part in parts)
        self._views: dict[str, int] = {}
        self._last_area: tuple[Area, list[I64], int] | None = None

    def __len__(self) -> int:
        return self._length

    def descriptors_by_building(self) -> Counter[str]:
        return Counter(
            part.segment.building_ids[row]
            for part in self.parts
            for row in np.flatnonzero(part.alive).tolist()
        )

    def count(self, area: Area | None) -> int:
        return len(self) if area is None else self._candidates(area)[1]

    def views_of(self, building_id: str) -> int:
        if building_id not in self._views:
            found = ((part, part.segment.rows_by_building.get(building_id)) for part in self.parts)
            self._views[building_id] = sum(
                int(np.count_nonzero(part.alive[rows])) for part, rows in found if rows
            )
        return self._views[building_id]

    def shortlist(self, query: WordCodes, area: Area | None, length: int) -> list[Hit]:
        slots = word_slots(query)

        def score(segment: Segment, rows: I64) -> F64:
            words, residuals = segment.columns["words"], segment.columns["residuals"]
            return word_scores(slots, query.residuals, words, residuals, segment.word_starts, rows)

        return self._best(score, area, length)

    def shortlist_learned(self, query: U64, area: Area | None, length: int) -> list[Hit]:
        return self._best(
            lambda segment, rows: learned_scores(query, segment.columns["learned"], rows), area, length
        )

    def similarities(self, query: U64, keys: Sequence[Key]) -> list[float]:
        return [
            float(learned_scores(query, segment.columns["learned"], np.array([row], np.int64))[0])
            for segment, row in map(self._locate, keys)
        ]

    def verify(self, query: LocalCodes, keys: Sequence[Key]) -> list[Verification]:
        return [verify(query, self.descriptor(key)) for key in keys]

    def descriptor(self, key: Key) -> Descriptor:
        segment, row = self._locate(key)
        return segment.descriptor(row)

    def _locate(self, key: Key) -> tuple[Segment, int]:
        for part in self.parts:
            row = part.segment.rows_by_key.get(key)
            if row is not None and part.searched[row]:
                return part.segment, row
        raise KeyError(key)

    def _candidates(self, area: Area | None) -> tuple[list[I64], int]:
        """Each part's rows that are in the area or have no position, and how many are in the area."""
        if area is None:
            return self._searched_rows, 0
        # One query asks about the same area several times.
        if (last := self._last_area) is None or last[0] != area:
            rows, near = [], 0
            for part in self.parts:
                lat, lon = part.segment.columns["positions"].T
                inside = np.flatnonzero(part.searched & area.may_contain(lat))
                unplaced = np.isnan(lat[inside])
                keep = area.contains(lat[inside], lon[inside])
                rows.append(inside[keep | unplaced])
                near += int(part.alive[inside[keep]].sum())
            last = self._last_area = area, rows, near
        return last[1], last[2]

    def _best(self, score: Callable[[Segment, I64], F64], area: Area | None, length: int) -> list[Hit]:
        candidates = zip(self.parts, self._candidates(area)[0], strict=True)
        scanned = [(part.segment, rows) for part, rows in candidates if len(rows)]
        if not scanned:
            return []
        scores = np.concatenate([score(segment, rows) for segment, rows in scanned])
        rows = np.concatenate([rows for _, rows in scanned])
        ends = np.cumsum([len(rows) for _, rows in scanned])
        depth = 2 * length
        while True:
            # Everything that ties at the cut is taken, so that the layout of the segments decides nothing.
            cut = np.partition(scores, -depth)[-depth] if depth < len(scores) else -np.inf
            best = np.flatnonzero(scores >= cut)
            found = zip(
                np.searchsorted(ends, best, "right").tolist(),
                rows[best].tolist(),
                scores[best].tolist(),
                strict=True,
            )
            hits = [Hit(scanned[owner][0].key(row), value) for owner, row, value in found]
            hits = limit_per_building(sorted(hits, key=lambda hit: (-hit.score, hit.key)), VIEWS_PER_BUILDING)
            if len(hits) >= length or depth >= len(scores):
                return hits[:length]
            depth *= 4
