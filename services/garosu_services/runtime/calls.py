"""What follows one request from service to service: its id, its deadline, and how fresh it must be."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import grpc

from garosu.client.channel import REQUEST_ID, SEQUENCE, error_of, open_channel
from garosu.client.contracts import rpc_of
from garosu.store.requests import Request, Result
from garosu_services.runtime.settings import Settings

_REOPEN_S = 5
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)


@dataclass(slots=True)
class Call:
    request_id: str
    deadline: float | None
    """On the monotonic clock."""
    sequence: int
    """Whoever answers must have followed the log this far."""
    is_active: Callable[[], bool] = lambda: True
    """False once the caller has hung up."""
    defer: Callable[[Callable[[], None]], bool] = lambda work: False
    """Takes work for when the reply has left, if it can."""

    def afterwards(self, work: Callable[[], None]) -> None:
        """Bookkeeping, which the caller should not have to wait for."""
        if not self.defer(work):
            work()

    def remaining_s(self, at_most: float) -> float:
        return at_most if self.deadline is None else min(self.deadline - time.monotonic(), at_most)

    def has_seen(self, sequence: int) -> None:
        self.sequence = max(self.sequence, sequence)


_current: ContextVar[Call | None] = ContextVar("call", default=None)


def current_call() -> Call:
    return _current.get() or Call(os.urandom(8).hex(), None, 0)


@contextmanager
def calling(
    request_id: str | None = None, timeout_s: float | None = None, sequence: int = 0
) -> Iterator[Call]:
    """A client's own id is kept, if it is fit for a log."""
    if not (request_id and _REQUEST_ID.fullmatch(request_id)):
        request_id = os.urandom(8).hex()
    call = Call(request_id, None if timeout_s is None else time.monotonic() + timeout_s, sequence)
    reset = _current.set(call)
    try:
        yield call
    finally:
        _current.reset(reset)


def add_request_id(_logger: object, _level: str, fields: Any) -> Any:
    """A processor of log lines."""
    return {"request_id": call.request_id, **fields} if (call := _current.get()) else fields


def within_a_call() -> AbstractContextManager[Call]:
    return nullcontext(call) if (call := _current.get()) else calling()


class Peer:
    """The replicas of another service."""

    def __init__(self, name: str, addresses: str, settings: Settings, timeout_s: float) -> None:
        self.name, self._timeout_s = name, timeout_s
        self._open_channel = partial(
            open_channel, addresses.replace(" ", ""), bool(settings.tls_ca), settings.tls_ca
        )
        self._is_by_name = any(character.isalpha() for character in addresses)
        self._authorization = "authorization", f"Bearer {settings.secret('token')}"
        self._connect()

    def _connect(self) -> None:
        self._channel, self._opened_at = self._open_channel(), time.monotonic()
        self._method: Callable[[str], Any] = cache(self._channel.unary_unary)

    def is_ready(self, within_s: float) -> bool:
        ready = grpc.channel_ready_future(self._channel)
        try:
            ready.result(within_s)
        except grpc.FutureTimeoutError:
            ready.cancel()
            return False
        return True

    def call(self, request: Request[Result]) -> Result:
        rpc, call = rpc_of(type(request)), current_call()
        metadata = self._authorization, (REQUEST_ID, call.request_id), (SEQUENCE, str(call.sequence))
        try:
            response, state = self._method(rpc.path).with_call(
                rpc.request.encode(request), timeout=call.remaining_s(self._timeout_s), metadata=metadata
            )
        except grpc.RpcError as failure:
            # Once a name has failed to resolve, gRPC waits up to two minutes to look it up again.
            is_unanswered = failure.code() == grpc.StatusCode.UNAVAILABLE and not failure.trailing_metadata()
            if is_unanswered and self._is_by_name and time.monotonic() - self._opened_at > _REOPEN_S:
                self._connect()
            raise error_of(failure, self.name) from None
        call.has_seen(int(dict(state.trailing_metadata()).get(SEQUENCE, 0)))
        return rpc.response.decode(response)
