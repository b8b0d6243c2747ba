"""The life of a service: its folder, its threads, its readiness, and its end."""

import gc
import itertools
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn, TypeVar

import structlog
from filelock import FileLock, Timeout

from garosu.atomic import make_folder
from garosu.client.retrying import retrying
from garosu.errors import GarosuError, UnavailableError
from garosu_services.runtime.calls import add_request_id
from garosu_services.runtime.credentials import Access
from garosu_services.runtime.metrics import READY, serve_metrics
from garosu_services.runtime.settings import METRICS_PORTS, Settings

log = structlog.get_logger()
_RETRY_S = 0.25
_Result = TypeVar("_Result")


class Stopping(BaseException):
    """Ends a wait that a signal has made pointless."""


def start_logging(service: str, level: str) -> None:
    """One JSON object a line, on standard error."""
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            add_request_id,
            lambda _, __, fields: {"service": service, **fields},
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(getattr(logging, level.upper())),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )


def access_of(settings: Settings) -> Access:
    own = settings.recognize_token
    return Access(settings.secret("token"), own.get_secret_value().strip() if own else None)


class Process:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self.stopping = threading.Event()
        self.on_stop = ExitStack()
        """Unwound on SIGTERM, the last added first."""
        self.on_readiness: list[Callable[[bool], None]] = [READY.set]
        self.is_ready = False
        self._announced = False
        self._folder_lock: FileLock | None = None

    def run(self, start: Callable[["Process"], None]) -> None:
        """Starts the service, and returns once a signal has stopped and drained it."""
        settings = self.settings
        start_logging(self.name, settings.log_level)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stopping.set())
        port = METRICS_PORTS.get(self.name, 0) if settings.metrics_port is None else settings.metrics_port
        serve_metrics(settings.metrics_host or settings.host, port, lambda: self.is_ready)
        with self.on_stop, suppress(Stopping):
            start(self)
            # What is loaded by now stays, and tracing it would stall a query now and then.
            gc.freeze()
            # A signal that lands on another thread does not wake this one, and only this one can handle it.
            while not self.stopping.wait(_RETRY_S):
                pass
            self.set_ready(False)
        log.info("stopped")

    def set_ready(self, is_ready: bool, details: str = "") -> None:
        is_ready = is_ready and not self.stopping.is_set()
        if is_ready != self.is_ready:
            self.is_ready = is_ready
            for listener in self.on_readiness:
                listener(is_ready)
            log.info("serving" if is_ready else "not serving")
        if is_ready and not self._announced:
            self._announced = True
            print(f"ready{details}", flush=True)

    def claim_folder(self, kind: str) -> Path:
        """The first of its kind that no other process is using, so that replicas can share a volume."""
        make_folder(self.settings.state)
        for slot in itertools.count():
            make_folder(folder := self.settings.state / f"{kind}.{slot}")
            with suppress(Timeout):
                self._folder_lock = FileLock(folder / ".lock", thread_local=False)
                self._folder_lock.acquire(timeout=0)
                break
        return folder

    def until_done(self, step: Callable[[], _Result]) -> _Result:
        """Tries again for as long as something that it needs is down."""
        said = None

        def pause(error: UnavailableError) -> None:
            nonlocal said
            if said != (said := str(error)):
                log.warning("waiting", cause=said)
            if self.stopping.wait(_RETRY_S):
                raise Stopping

        return retrying(step, pause)

    def repeat(self, step: Callable[[], object], pause_s: float = 0) -> None:
        """In a thread, until the process stops. If that thread failed, the process would be half alive."""

        def loop() -> None:
            try:
                while not self.stopping.is_set():
                    self.until_done(step)
                    self.stopping.wait(pause_s)
            except Stopping:
                pass
            except Exception as error:
                if not self.stopping.is_set():
                    fail(error)

        threading.Thread(target=loop, daemon=True).start()


def fail(error: Exception) -> NoReturn:
    """Every service recovers from a kill, so that is also the way out of a state that it cannot trust."""
    log.error("failed", cause=str(error), exc_info=not isinstance(error, GarosuError))
    os._exit(1)
