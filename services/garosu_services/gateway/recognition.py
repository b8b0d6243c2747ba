"""Queries, run over the services."""

import time
from dataclasses import replace
from functools import partial

from prometheus_client import Counter, Histogram

from garosu.captures.images import Picture
from garosu.client.channel import WrongStackError
from garosu.client.requests import Recognize
from garosu.errors import UnavailableError
from garosu.profiles import profile_named
from garosu.search.answer import Answer
from garosu.search.cascade import first_area
from garosu.search.recognizer import Recognizer
from garosu_services.gateway.stages import Peers, RemoteStages
from garosu_services.runtime.calls import current_call
from garosu_services.runtime.event_log import EventLog
from garosu_services.runtime.metrics import SECONDS
from garosu_services.runtime.stages import stamped

_STAGES = Histogram(
    "garosu_stage_seconds", "Time that a query spends in each stage", ["stage"], buckets=SECONDS
)
_ANSWERS = Counter("garosu_answers", "Answers, by the last stage that ran", ["result", "stage"])
_CONFIDENCE = Histogram(
    "garosu_confidence", "Of first candidates", buckets=(0.1, 0.3, 0.5, 0.65, 0.7, 0.8, 0.9, 0.99, 1)
)
_CANDIDATES = Histogram(
    "garosu_candidates", "Views that a query searched", buckets=[0, *(4**n for n in range(11))]
)
for _result in ("named", "unknown"):
    _ANSWERS.labels(_result, "geometry")


class Recognition:
    def __init__(self, peers: Peers, log: EventLog) -> None:
        self._peers, self._log = peers, log
        self._read_generation()

    def recognize(self, request: Recognize) -> Answer:
        start, photo = time.perf_counter(), Picture.unopened(request.image)
        while True:
            profile, fingerprint = self._generation
            remote = RemoteStages(self._peers, stamped(fingerprint))
            if request.options.use_gps:
                remote.expect(lambda: first_area(photo, request.options))
            try:
                answer = Recognizer(profile, remote, remote, remote, remote.facts).recognize(
                    photo, request.options
                )
                break
            except WrongStackError as error:
                self._read_generation()
                if self._generation[1] == fingerprint:
                    raise UnavailableError(str(error)) from error
        timings_ms = answer.timings_ms | {"total": 1e3 * (time.perf_counter() - start)}
        answer = replace(answer, timings_ms=timings_ms)
        current_call().afterwards(partial(_measure, answer, remote.candidates))
        return answer

    def _read_generation(self) -> None:
        sequence, generations = self._log.generations()
        self._generation = profile_named(generations.current.profile), generations.current.fingerprint
        current_call().has_seen(sequence)


def _measure(answer: Answer, candidates: int) -> None:
    for stage, ms in answer.timings_ms.items():
        _STAGES.labels(stage).observe(ms / 1e3)
    _ANSWERS.labels("unknown" if answer.building_id is None else "named", answer.stage).inc()
    _CONFIDENCE.observe(answer.confidence)
    _CANDIDATES.observe(candidates)
