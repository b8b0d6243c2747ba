"""Every live descriptor, as a snapshot that never changes: queries need no lock."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from garosu.arrays import F32, F64, I64, U64, Bools
from garosu.features.descriptor import LearnedCodes, LocalCodes, Warp, WordCodes
from garosu.geo import Position
from garosu.search.protocols import Area, Hit, best_hits, most_per_building
from garosu.search.scoring import learned_scores, patch_scores, word_scorer
from garosu.search.segment import Codes, Key, Segment
from garosu.search.verification import UNVERIFIED, Verification, verifier_of

_POOLED_SHARE = 1 / 3

Locator = Callable[[Area], Collection[str] | None]
"""An outside index of positions: every capture in an area and maybe others, or None if it cannot tell."""


@dataclass(frozen=True, eq=False)
class Part:
    segment: Segment
    alive: Bools
    decoys: Bools | None = None
    """Views of removed buildings. They are never an answer, but a photo of one matches it before its twin."""

    @classmethod
    def whole(cls, segment: Segment) -> "Part":
        return cls(segment, np.ones(len(segment), bool))

    def without(self, capture_ids: Collection[str]) -> "Part":
        alive = self.alive.copy()
        alive[self._rows_of(capture_ids)] = False
        return Part(self.segment, alive)

    @cached_property
    def live_count(self) -> int:
        return int(np.count_nonzero(self.alive))

    @cached_property
    def searched(self) -> Bools:
        return self.alive if self.decoys is None else self.alive | self.decoys

    @cached_property
    def searched_rows(self) -> I64:
        return np.flatnonzero(self.searched)

    @cached_property
    def unplaced_rows(self) -> I64:
        return np.flatnonzero(self.searched & np.isnan(self.segment.columns["positions"][:, 0]))

    @cached_property
    def corners(self) -> F64:
        """(2, 2): the least and greatest latitude and longitude, or NaN."""
        positions = self.segment.columns["positions"]
        return np.array([np.fmin.reduce(positions), np.fmax.reduce(positions)])

    def rows_in(self, area: Area, located: Collection[str] | None) -> I64:
        segment = self.segment
        if located is None:
            return np.flatnonzero(
                self.searched & area.contains(*segment.capture_positions)[segment.capture_numbers]
            )
        rows = self._rows_of(located)
        return rows[self.searched[rows] & area.contains(*segment.columns["positions"][rows].T)]

    def _rows_of(self, capture_ids: Collection[str]) -> I64:
        spans = self.segment.rows_by_capture
        return np.fromiter(chain.from_iterable(spans.get(id_, ()) for id_ in capture_ids), np.int64)


class Stack:
    """A retriever and a verifier. A change makes a new one over the same segments, and copies no codes."""

    def __init__(self, parts: Sequence[Part], locator: Locator | None = None) -> None:
        self.parts = tuple(parts)
        self.locator = locator
        self._views: dict[str, int] = {}
        self._last_area: tuple[Area, list[tuple[Part, I64]], int] | None = None

    def __len__(self) -> int:
        return sum(part.live_count for part in self.parts)

    def prepare(self, codes: Codes) -> None:
        """Builds now what a first search of those codes would."""
        if codes == "global":
            self.views_of("")
            self.candidates(anywhere := Area(Position(0, 0), 1))
            for part in self.parts:
                part.rows_in(anywhere, None)
        list(self._locate([]))

    def descriptors_by_building(self) -> Counter[str]:
        return Counter(
            part.segment.building_ids[row]
            for part in self.parts
            for row in np.flatnonzero(part.alive).tolist()
        )

    def keys_of(self, building_id: str) -> Iterator[Key]:
        for part in self.parts:
            rows = part.segment.rows_by_building.get(building_id, ())
            yield from (part.segment.key(row) for row in rows if part.alive[row])

    def buildings_in(self, capture_ids: set[str]) -> set[str]:
        """All that these captures have descriptors of, removed ones too."""
        found: set[str] = set()
        for part in self.parts:
            spans = part.segment.rows_by_capture
            for capture_id in spans.keys() & capture_ids:
                found.update(part.segment.building_ids[spans[capture_id].start : spans[capture_id].stop])
        return found

    def candidates(self, area: Area | None) -> list[tuple[Part, I64]]:
        """The rows that are in the area or have no position."""
        return self._candidates(area)[0]

    def count(self, area: Area | None) -> int:
        return self._candidates(area)[1]

    def views_of(self, building_id: str) -> int:
        if building_id not in self._views:
            found = ((part, part.segment.rows_by_building.get(building_id)) for part in self.parts)
            self._views[building_id] = sum(
                int(np.count_nonzero(part.alive[rows])) for part, rows in found if rows
            )
        return self._views[building_id]

    def shortlist(
        self, query: WordCodes, area: Area | None, length: int, distance_weights: F32 | None = None
    ) -> list[Hit]:
        score = word_scorer(query, distance_weights)
        return self._best(score, area, length, most_per_building(distance_weights))

    def shortlist_learned(self, query: U64, area: Area | None, length: int) -> list[Hit]:
        return self._best(
            lambda segment, rows: _learned(query, segment, rows), area, length, most_per_building()
        )

    def similarities(self, query: LearnedCodes, keys: Sequence[Key]) -> list[float]:
        scores = np.zeros(len(keys))
        for segment, places, rows in self._locate(keys):
            scores[places] = _patches(query, segment, rows) + _POOLED_SHARE * _learned(
                query.pooled, segment, rows
            )
        return scores.tolist()

    def verify(self, query: LocalCodes, keys: Sequence[Key], warp: Warp | None = None) -> list[Verification]:
        results, verify = [UNVERIFIED] * len(keys), verifier_of(query, warp)
        for segment, places, rows in self._locate(keys):
            for place, found in zip(places, verify(segment, rows), strict=True):
                results[place] = found
        return results

    def _locate(self, keys: Sequence[Key]) -> Iterator[tuple[Segment, list[int], I64]]:
        """Leaves out keys that are not here: a verifier may have seen a removal before the retriever did."""
        places_by_capture = defaultdict(list)
        for place, key in enumerate(keys):
            places_by_capture[key.capture_id].append(place)
        for part in self.parts:
            spans, found = part.segment.rows_by_capture, dict[int, int]()
            for capture_id in spans.keys() & places_by_capture.keys():
                rows = part.segment.rows_by_key(capture_id)
                found |= {p: rows[keys[p]] for p in places_by_capture[capture_id] if keys[p] in rows}
            if found := {place: row for place, row in found.items() if part.searched[row]}:
                yield part.segment, list(found), np.array(list(found.values()), np.int64)

    @cached_property
    def _corners(self) -> F64:
        return np.array([part.corners for part in self.parts]).reshape(-1, 2, 2)

    @cached_property
    def _unplaced(self) -> list[tuple[Part, I64]]:
        return [(part, part.unplaced_rows) for part in self.parts if len(part.unplaced_rows)]

    def _candidates(self, area: Area | None) -> tuple[list[tuple[Part, I64]], int]:
        """And how many are in the area."""
        if area is None:
            return [(part, part.searched_rows) for part in self.parts], len(self)
        # One query asks about the same area several times.
        if (last := self._last_area) is None or last[0] != area:
            parts = [self.parts[i] for i in np.flatnonzero(area.may_overlap(self._corners))]
            located = self.locator(area) if self.locator and parts else None
            inside = [(part, part.rows_in(area, located)) for part in parts]
            near = sum(int(np.count_nonzero(part.alive[rows])) for part, rows in inside)
            last = self._last_area = area, inside + self._unplaced, near
        return last[1], last[2]

    def _best(
        self, score: Callable[[Segment, I64], F64], area: Area | None, length: int, per_building: int | None
    ) -> list[Hit]:
        scanned = [(part.segment, rows) for part, rows in self.candidates(area) if len(rows)]
        if not scanned:
            return []
        scores = np.concatenate([score(segment, rows) for segment, rows in scanned])
        rows = np.concatenate([rows for _, rows in scanned])
        ends = np.cumsum([len(rows) for _, rows in scanned])
        depth = 2 * length if per_building else length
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
            hits = best_hits([Hit(scanned[o][0].key(row), value) for o, row, value in found], per_building)
            if len(hits) >= length or depth >= len(scores):
                return hits[:length]
            depth *= 4


def _learned(query: U64, segment: Segment, rows: I64) -> F64:
    codes = segment.columns["learned"]
    if codes.shape != (len(segment), *query.shape):
        raise ValueError("the query's learned code does not fit the stored ones")
    return learned_scores(query, codes, rows)


def _patches(query: LearnedCodes, segment: Segment, rows: I64) -> F64:
    codes = segment.columns["patches"]
    if len(codes) != len(segment) or query.patches.shape != (*query.weights.shape, codes.shape[2]):
        raise ValueError("the query's patch codes do not fit the stored ones")
    return patch_scores(query.patches, query.weights, codes, rows)
