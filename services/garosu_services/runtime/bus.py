"""The connection to NATS. Its event loop runs in a thread, so that the services need none."""

import asyncio
import concurrent.futures
import ssl
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.errors import APIError, ServiceUnavailableError

from garosu.errors import AccessError, DatabaseError, UnavailableError
from garosu_services.runtime.process import Process, Stopping, fail, log
from garosu_services.runtime.servers import OLDEST_NATS, SERVICE_USER

_Result = TypeVar("_Result")
TIMEOUT_S = 3.0
_STORE_FAILED = 10077


class FullError(UnavailableError):
    """A stream is at its limit, and has not stored the message."""


class Bus:
    def __init__(self, process: Process) -> None:
        """Waits for the server."""
        self._process = process
        self._loop = asyncio.new_event_loop()
        self._last_complaint = ""
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        connecting = asyncio.run_coroutine_threadsafe(self._connect(), self._loop)
        while not concurrent.futures.wait([connecting], 0.1).done:
            if process.stopping.is_set():
                raise Stopping
        self.client = connecting.result()
        self.jetstream = self.client.jetstream(timeout=TIMEOUT_S)
        found = self.client.connected_server_version
        if (found.major, found.minor, found.patch) < OLDEST_NATS:
            raise DatabaseError(
                f"nats-server {found.major}.{found.minor}.{found.patch} can lose acknowledged writes; "
                f"use {'.'.join(map(str, OLDEST_NATS))} or later"
            )

    async def _connect(self) -> Client:
        settings = self._process.settings
        urls = settings.nats_url.replace(" ", "").split(",")
        return await nats.connect(
            urls,
            user=SERVICE_USER,
            password=settings.secret("nats_password"),
            name=self._process.name,
            tls=ssl.create_default_context(cafile=settings.tls_ca) if urls[0].startswith("tls:") else None,
            max_reconnect_attempts=-1,
            reconnect_time_wait=0.2,
            ping_interval=2,
            error_cb=self._complain,
            closed_cb=self._closed,
        )

    async def _complain(self, error: Exception) -> None:
        if "authorization violation" in str(error).lower():
            fail(AccessError("NATS refused the password; see GAROSU_NATS_PASSWORD"))
        if self._last_complaint != (complaint := str(error) or type(error).__name__):
            self._last_complaint = complaint
            log.warning("trouble with NATS", cause=complaint)

    async def _closed(self) -> None:
        fail(UnavailableError("the connection to NATS was closed for good"))

    def run(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """JetStream's own refusals pass as `APIError`. Anything else may work later."""
        if not self.client.is_connected:
            work.close()
            raise UnavailableError("NATS cannot be reached")
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except ServiceUnavailableError as error:
            kind = FullError if error.err_code == _STORE_FAILED else UnavailableError
            raise kind(f"JetStream is unavailable: {error.description or 'it does not respond'}") from error
        except APIError:
            raise
        # `fetch` raises a stray cancellation when the connection drops.
        except (nats.errors.Error, TimeoutError, OSError, concurrent.futures.CancelledError) as error:
            raise UnavailableError(f"NATS did not answer: {error or type(error).__name__}") from error

    def subscribe(self, subject: str, handle: Callable[[Msg], object]) -> None:
        """`handle` runs on the event loop, and must not wait."""

        async def deliver(message: Msg) -> None:
            handle(message)

        self._process.until_done(lambda: self.run(self.client.subscribe(subject, cb=deliver)))
