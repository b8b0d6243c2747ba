"""Puts the gateway together."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from garosu.captures.upload import Upload
from garosu.client import requests
from garosu.client.contracts import SUBMIT, rpc_of
from garosu.client.served import Served
from garosu.database import Database
from garosu.errors import UnavailableError
from garosu.search.rehearsal import rehearse_scene
from garosu.store.jobs import Job
from garosu.store.requests import Request, Result
from garosu_services.gateway.admission import Admission
from garosu_services.gateway.queueing import Queueing
from garosu_services.gateway.recognition import Recognition
from garosu_services.gateway.stages import Peers
from garosu_services.gateway.web import serve_web
from garosu_services.runtime.bus import Bus
from garosu_services.runtime.calls import Peer, within_a_call
from garosu_services.runtime.event_log import EventLog
from garosu_services.runtime.process import Process
from garosu_services.runtime.rpc_server import Route, routes, serve_rpcs

_INDEXER_TIMEOUT_S = 3600
_CHECK_EVERY_S = 1.0
_CONNECT_S = 3.0


class Gateway:
    def __init__(self, process: Process) -> None:
        settings, bus = process.settings, Bus(process)
        self._log, self._peers = EventLog(bus), Peers(settings)
        self._indexer = Peer("the indexer", settings.indexers, settings, _INDEXER_TIMEOUT_S)
        self._queueing = queueing = Queueing(process, bus, self._indexer)
        process.until_done(self._log.head.refresh)
        process.repeat(self._log.head.refresh, _CHECK_EVERY_S)
        self.handlers: dict[Any, Callable[[Any], Any]] = {
            requests.Recognize: process.until_done(lambda: Recognition(self._peers, self._log)).recognize,
            requests.CorrectPose: queueing.correct_pose,
            requests.ImportCapture: queueing.import_capture,
            **dict.fromkeys(requests.EDITS, queueing.edit),
            **dict.fromkeys(requests.QUESTIONS + requests.UPKEEP, self._indexer.call),
        }

    def call(self, request: Request[Result]) -> Result:
        """No answer is from before the end of the log, as this gateway or its client last heard of it."""
        head = self._log.head
        with within_a_call() as call:
            if call.sequence > head.sequence:
                with suppress(UnavailableError):
                    head.refresh()
                    call.sequence = 0  # the client's may be of another log
            call.has_seen(head.sequence)
            floor = call.sequence
            result = self.handlers[type(request)](request)
            if call.sequence > floor:
                head.has_seen(call.sequence)
            return result

    def submit(self, uploads: Iterable[Upload]) -> list[Job]:
        with within_a_call():
            return self._queueing.submit(uploads)

    def close(self) -> None:
        pass

    def connect(self) -> None:
        """One shard is enough to begin with: the others may be down for long, and not be needed."""
        peers = self._peers
        for kind in ([peers.extractor], peers.retrievers, peers.verifiers):
            if not any([peer.is_ready(_CONNECT_S) for peer in kind]):  # noqa: C419 (each gets its time)
                raise UnavailableError(f"{kind[0].name} is not ready")
        self._indexer.is_ready(_CONNECT_S)


def start(process: Process) -> None:
    gateway, admit = Gateway(process), Admission(process.settings.max_queries)
    others = {kind: gateway.call for kind in gateway.handlers if kind is not requests.Recognize}
    own = Route(rpc_of(requests.Recognize), gateway.call, admit), Route(SUBMIT, gateway.submit)
    rehearse_scene()
    serve_rpcs(process, [*own, *routes(others)])
    serve_web(process, Database(Served("gateway", gateway)), process.settings.http_port, admit)
    process.until_done(gateway.connect)
    process.set_ready(True)
