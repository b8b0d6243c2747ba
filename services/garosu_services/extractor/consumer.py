"""Draws jobs from the queue. One is acknowledged only when the indexer has logged its end."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial

from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.errors import APIError

from garosu.errors import UnavailableError
from garosu_services.extractor.worker import Worker
from garosu_services.runtime.process import Process, Stopping, log
from garosu_services.runtime.streams import Stream
from garosu_services.runtime.tickets import CONSUMERS

_FETCH_S = 1.0
_LATER_S, _LATEST_S = 0.1, 1.0
_SIGNS_OF_LIFE_PER_TIMEOUT = 4
_TRUSTED_DELIVERIES = 2


class Consumer:
    def __init__(self, process: Process, queue: Stream, worker: Worker) -> None:
        self._process, self._queue, self._bus, self._worker = process, queue, queue.bus, worker
        self._pool = ThreadPoolExecutor(process.settings.workers)
        self._in_hand: dict[int, Msg] = {}
        self._room = threading.Condition()
        self._alone = threading.Lock()

    def start(self) -> None:
        process, bus = self._process, self._bus
        for name in CONSUMERS:
            bind = partial(bus.jetstream.pull_subscribe_bind, name, self._queue.name)
            process.repeat(partial(self._fetch, process.until_done(lambda: bus.run(bind()))))  # noqa: B023
        process.repeat(self._keep_alive, process.settings.job_timeout_s / _SIGNS_OF_LIFE_PER_TIMEOUT)
        process.on_stop.callback(self._pool.shutdown)

    def _fetch(self, subscription: JetStreamContext.PullSubscription) -> None:
        with self._room:
            self._room.wait_for(lambda: len(self._in_hand) < self._process.settings.workers)

        async def fetch() -> list[Msg]:
            with suppress(TimeoutError):
                return await subscription.fetch(1, _FETCH_S)
            return []

        try:
            messages = self._bus.run(fetch())
        except APIError as error:
            raise UnavailableError(f"the queue: {error.description}") from error
        for message in messages:
            with self._room:
                self._in_hand[id(message)] = message
            try:
                self._pool.submit(self._handle, message)
            except RuntimeError:  # the pool has been shut down
                self._handle(message)

    def _handle(self, message: Msg) -> None:
        # A job that kills its extractor takes its neighbours with it. So suspects go singly.
        is_suspect = (deliveries := message.metadata.num_delivered) > _TRUSTED_DELIVERIES
        is_done = False
        try:
            with self._alone if is_suspect else nullcontext(), suppress(Stopping):
                if not self._process.stopping.is_set():
                    is_done = self._worker.work_on(message).what == "done"
        except Exception:
            log.exception("a job was given back")
        finally:
            with suppress(UnavailableError):
                self._bus.run(
                    message.ack() if is_done else message.nak(min(_LATER_S * deliveries, _LATEST_S))
                )
            with self._room:
                del self._in_hand[id(message)]
                self._room.notify_all()

    def _keep_alive(self) -> None:
        for message in list(self._in_hand.values()):
            self._bus.run(message.in_progress())
