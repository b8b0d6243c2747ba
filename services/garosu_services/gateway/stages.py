"""Describe, retrieve and verify, as calls to the services. The `Recognizer` cannot tell the difference."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from typing import TypeVar

from garosu.arrays import F32, U64
from garosu.captures.images import Picture
from garosu.errors import UnavailableError
from garosu.features.descriptor import Features, LearnedCodes, LocalCodes, Warp, WordCodes
from garosu.features.looks import Look
from garosu.search.protocols import Area, Hit, best_hits, most_per_building
from garosu.search.segment import Key
from garosu.search.shapes import Shapes
from garosu.search.verification import Verification
from garosu.store.codec import decode
from garosu_services.runtime import stages
from garosu_services.runtime.calls import Peer
from garosu_services.runtime.settings import Settings
from garosu_services.runtime.stages import Keys, Target

_Result = TypeVar("_Result")
_TIMEOUT_S = 30


class Peers:
    def __init__(self, settings: Settings) -> None:
        def by_shard(service: str, addresses: str) -> list[Peer]:
            listed = addresses.split(";")
            names = [
                f"the {service} of shard {n}" if listed[1:] else f"the {service}" for n in range(len(listed))
            ]
            return [
                Peer(name, shard, settings, _TIMEOUT_S) for name, shard in zip(names, listed, strict=True)
            ]

        self.extractor = Peer("the extractor", settings.extractors, settings, _TIMEOUT_S)
        self.retrievers = by_shard("retriever", settings.retrievers)
        self.verifiers = by_shard("verifier", settings.verifiers)
        self.pool = ThreadPoolExecutor(settings.max_queries * len(self.retrievers))


class RemoteStages:
    """For one query. A shard that holds a candidate and does not answer fails it: a guess could be wrong."""

    def __init__(self, peers: Peers, fingerprint: str) -> None:
        self._peers, self._fingerprint = peers, fingerprint
        self._spreads: dict[Area | None, stages.Spread] = {}
        self._early: Future[None] | None = None
        self._shards: dict[Key, int] = {}
        self._shapes: dict[str, Shapes] = {}
        self._view_counts: dict[str, int] = {}
        self._facts: dict[str, bytes] = {}
        self.candidates = 0
        """Views that the last shortlist was drawn from."""

    def expect(self, area: Callable[[], Area | None]) -> None:
        """Surveys the area that will be asked about first, while the photo is described."""

        def survey() -> None:
            if wanted := area():
                self._survey(wanted)

        self._early = self._peers.pool.submit(copy_context().run, survey)

    def describe(self, photo: Picture) -> Features:
        return self._peers.extractor.call(stages.Describe(self._fingerprint, photo.data))

    def look_again(self, photo: Picture) -> list[Features]:
        return self._peers.extractor.call(stages.LookAgain(self._fingerprint, photo.data))

    def describe_look(self, photo: Picture, look: Look) -> Features:
        return self._peers.extractor.call(stages.DescribeLook(self._fingerprint, photo.data, look))

    def describe_learned(self, photo: Picture) -> LearnedCodes:
        return self._peers.extractor.call(stages.DescribeLearned(self._fingerprint, photo.data))

    def count(self, area: Area | None) -> int:
        return self._spread(area).near

    def views_of(self, building_id: str) -> int:
        # A verifier may know a capture's buildings before the retriever does.
        return self._view_counts.get(building_id, 0)

    def facts(self, building_id: str) -> dict[str, str]:
        return decode(self._facts[building_id], dict[str, str]) if building_id in self._facts else {}

    def shortlist(
        self, query: WordCodes, area: Area | None, length: int, distance_weights: F32 | None = None
    ) -> list[Hit]:
        hits = self._gather(
            area, lambda target: stages.Shortlist(target, query, area, length, distance_weights)
        )
        return best_hits(hits, most_per_building(distance_weights))[:length]

    def shortlist_learned(self, query: U64, area: Area | None, length: int) -> list[Hit]:
        hits = self._gather(area, lambda target: stages.ShortlistLearned(target, query, area, length))
        return best_hits(hits, most_per_building())[:length]

    def similarities(self, query: LearnedCodes, keys: Sequence[Key]) -> list[float]:
        def ask(shard: int, own: Keys) -> list[float]:
            return self._peers.retrievers[shard].call(stages.CompareLearned(self._target(shard), query, own))

        return self._for_keys(keys, ask)

    def verify(self, query: LocalCodes, keys: Sequence[Key], warp: Warp | None) -> list[Verification]:
        def ask(shard: int, own: Keys) -> list[Verification]:
            return (
                self._peers.verifiers[shard]
                .call(stages.Verify(self._target(shard), query, own, warp))
                .listed()
            )

        return list(map(self._with_known_shapes, keys, self._for_keys(keys, ask)))

    def _with_known_shapes(self, key: Key, found: Verification) -> Verification:
        """Each reply brings its own copy, and a panorama would count once for each."""
        if not (found.shapes and found.shapes.panorama):
            return found
        return replace(found, shapes=self._shapes.setdefault(key.capture_id, found.shapes))

    def _target(self, shard: int) -> Target:
        return Target(self._fingerprint, shard, len(self._peers.retrievers))

    def _spread(self, area: Area | None) -> stages.Spread:
        if self._early:
            self._early.result()
        return self._survey(area)

    def _survey(self, area: Area | None) -> stages.Spread:
        """Any shard can say where the candidates are."""
        retrievers = self._peers.retrievers
        untried = random.sample(range(len(retrievers)), len(retrievers))
        while area not in self._spreads:
            shard = untried.pop()
            try:
                self._spreads[area] = retrievers[shard].call(stages.Survey(self._target(shard), area))
            except UnavailableError:
                if not untried:
                    raise
        return self._spreads[area]

    def _gather(
        self, area: Area | None, request: Callable[[Target], stages.Shortlist | stages.ShortlistLearned]
    ) -> list[Hit]:
        retrievers = self._peers.retrievers
        shards = self._spread(area).shards if retrievers[1:] else [0]
        replies = self._on_each(shards, lambda shard: retrievers[shard].call(request(self._target(shard))))
        hits: list[Hit] = []
        for shard, reply in zip(shards, replies, strict=True):
            keys = reply.keys.listed()
            hits += map(Hit, keys, reply.scores)
            self._shards |= dict.fromkeys(keys, shard)
            self._view_counts |= reply.view_counts
            self._facts |= reply.facts
        self.candidates = sum(reply.candidates for reply in replies)
        return hits

    def _for_keys(self, keys: Sequence[Key], ask: Callable[[int, Keys], list[_Result]]) -> list[_Result]:
        by_shard = defaultdict(list)
        for key in keys:
            by_shard[self._shards[key]].append(key)
        replies = self._on_each(by_shard, lambda shard: ask(shard, Keys.of(by_shard[shard])))
        results = dict(zip(by_shard, map(iter, replies), strict=True))
        return [next(results[self._shards[key]]) for key in keys]

    def _on_each(self, shards: Iterable[int], ask: Callable[[int], _Result]) -> list[_Result]:
        listed = list(shards)
        others = [self._peers.pool.submit(copy_context().run, ask, shard) for shard in listed[1:]]
        return [*map(ask, listed[:1]), *(future.result() for future in others)]
