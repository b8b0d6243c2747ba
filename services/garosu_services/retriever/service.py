"""The retriever: a replica of the global codes, and Redis to say which captures are near."""

import time
from collections.abc import Collection

from prometheus_client import Counter

from garosu.errors import UnavailableError
from garosu.search.protocols import Area, Hit
from garosu.store.replication.contents import Contents
from garosu_services.runtime.following import Follower
from garosu_services.runtime.geo_set import GeoSet
from garosu_services.runtime.process import Process, log
from garosu_services.runtime.rpc_server import routes, serve_rpcs
from garosu_services.runtime.stages import (
    CompareLearned,
    Hits,
    Keys,
    Shortlist,
    ShortlistLearned,
    Spread,
    Survey,
)

_REDIS_TIMEOUT_S = 0.05
_REDIS_REST_S = 2.0

_LOOKUPS = Counter("garosu_geo_lookups", "Search squares looked up, by what answered", ["source"])
_BY_REDIS, _BY_STACK = _LOOKUPS.labels("redis"), _LOOKUPS.labels("stack")


def start(process: Process) -> None:
    Retriever(process).start()


class Retriever:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._geo_set = GeoSet(process.settings, _REDIS_TIMEOUT_S)
        self._redis_rests_until = 0.0
        self._follower = Follower(process, "global", self._locate)

    def start(self) -> None:
        handlers = {
            Survey: self._survey,
            Shortlist: self._shortlist,
            ShortlistLearned: self._shortlist_learned,
            CompareLearned: self._compare_learned,
        }
        serve_rpcs(self._process, routes(handlers))  # type: ignore[arg-type]
        self._follower.start()

    def _locate(self, sequence: int, area: Area) -> Collection[str] | None:
        """While Redis is down, behind or ahead, the stack filters on its own positions."""
        found = None
        if GeoSet.covers(area) and time.monotonic() >= self._redis_rests_until:
            try:
                found = self._geo_set.search(self._follower.cursor.log_id, sequence, area)
            except UnavailableError:
                # Redis's own message would quote the query's position.
                log.warning("Redis did not answer a search")
                self._redis_rests_until = time.monotonic() + _REDIS_REST_S
        (_BY_STACK if found is None else _BY_REDIS).inc()
        return found

    def _survey(self, request: Survey) -> Spread:
        contents = self._follower.contents_for(request.target)
        return Spread(contents.everywhere.count(request.area), contents.shards_in(request.area))

    def _shortlist(self, request: Shortlist) -> Hits:
        contents = self._follower.contents_for(request.target)
        hits = contents.own.shortlist(request.query, request.area, request.length, request.distance_weights)
        return _described(hits, contents, request.area)

    def _shortlist_learned(self, request: ShortlistLearned) -> Hits:
        contents = self._follower.contents_for(request.target)
        return _described(
            contents.own.shortlist_learned(request.query, request.area, request.length),
            contents,
            request.area,
        )

    def _compare_learned(self, request: CompareLearned) -> list[float]:
        return self._follower.contents_for(request.target).own.similarities(
            request.query, request.keys.listed()
        )


def _described(hits: list[Hit], contents: Contents, area: Area | None) -> Hits:
    """With the hits' neighbours, since an answer may list those too."""
    building_ids = contents.own.buildings_in({hit.key.capture_id for hit in hits})
    facts = contents.site.facts
    return Hits(
        Keys.of([hit.key for hit in hits]),
        [hit.score for hit in hits],
        {id_: contents.everywhere.views_of(id_) for id_ in building_ids},
        {id_: facts[id_].attributes for id_ in building_ids if id_ in facts},
        sum(len(rows) for _, rows in contents.own.candidates(area)),
    )
