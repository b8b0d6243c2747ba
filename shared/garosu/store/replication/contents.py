"""What a replica holds at one point of the log. It never changes, so queries need no lock."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from garosu.search.protocols import Area
from garosu.search.stack import Part, Stack
from garosu.store.replication.entry import Facts
from garosu.store.visibility import visible_stack

Locate = Callable[[int, Area], Collection[str] | None]
"""A `Locator` that answers only if it is at this sequence of the log."""


class Shelf(NamedTuple):
    """Segments are merged only within one."""

    fingerprint: str
    shard: int


@dataclass(frozen=True, eq=False)
class Site:
    facts: Mapping[str, Facts] = field(default_factory=dict)

    @cached_property
    def hides_before(self) -> dict[str, int]:
        return {
            id_: facts.hides_before for id_, facts in self.facts.items() if facts.hides_before is not None
        }

    @cached_property
    def with_decoys(self) -> set[str]:
        return {id_ for id_, facts in self.facts.items() if facts.keeps_decoys}


@dataclass(frozen=True, eq=False)
class Contents:
    shard: int
    locate: Locate | None
    sequence: int = 0
    profiles: Mapping[str, str] = field(default_factory=dict)
    """By fingerprint: the one that answers, and then any that a reindex is building."""
    parts: Mapping[str, tuple[Shelf, Part]] = field(default_factory=dict)
    site: Site = field(default_factory=Site)

    @property
    def fingerprint(self) -> str:
        return next(iter(self.profiles), "")

    @property
    def size_bytes(self) -> int:
        return sum(part.segment.size_bytes for _, part in self.parts.values())

    @cached_property
    def everywhere(self) -> Stack:
        """Other shards' views are in it with no codes, so that counts of views are the unsharded ones."""
        stored = [part for _, part in self._current]
        locator = partial(self.locate, self.sequence) if self.locate else None
        return visible_stack(stored, self.site.hides_before, self.site.with_decoys, locator)

    @cached_property
    def own(self) -> Stack:
        shown = zip(self._current, self.everywhere.parts, strict=True)
        parts = [part for (shelf, _), part in shown if shelf.shard == self.shard]
        return self.everywhere if len(parts) == len(self._current) else Stack(parts, self.everywhere.locator)

    def shards_in(self, area: Area | None) -> list[int]:
        shards = dict(zip(self.everywhere.parts, (shelf.shard for shelf, _ in self._current), strict=True))
        return sorted({shards[part] for part, rows in self.everywhere.candidates(area) if len(rows)})

    @cached_property
    def _current(self) -> list[tuple[Shelf, Part]]:
        return [(shelf, part) for shelf, part in self.parts.values() if shelf.fingerprint == self.fingerprint]
