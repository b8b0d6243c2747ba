"""A client's channel to the gateways."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import grpc

from garosu.captures.upload import Upload
from garosu.client.channel import SEQUENCE, error_of, open_channel
from garosu.client.contracts import SUBMIT, rpc_of
from garosu.client.requests import Recognize
from garosu.client.served import Served
from garosu.errors import AccessError, DatabaseError
from garosu.store.jobs import Job
from garosu.store.requests import Request, Result

_RECOGNITION_TIMEOUT_S = 60


def connect(location: str, token: str | None) -> Served:
    address = re.fullmatch(r"(grpcs?)://?([^/\s@]+:\d+)/?", location)
    if not address:
        raise DatabaseError(f"{location}: an address must be grpc://HOST:PORT, or grpcs://HOST:PORT with TLS")
    token = (token or os.environ.get("GAROSU_TOKEN") or os.environ.get("GAROSU_RECOGNIZE_TOKEN", "")).strip()
    if not (token.isascii() and token.isprintable()):
        raise AccessError(f"{location}: the token must be printable ASCII")
    channel = open_channel(address[2], address[1] == "grpcs", os.environ.get("GAROSU_TLS_CA"))
    return Served(location, Remote(location, channel, token))


class Remote:
    """Threads can share one."""

    def __init__(self, location: str, channel: grpc.Channel, token: str) -> None:
        self._location, self._channel = location, channel
        self._authorization = [("authorization", f"Bearer {token}")] if token else []
        self._method: Callable[[str], Any] = cache(channel.unary_unary)
        self._sequence = 0
        """The latest in the log that any gateway has told of. Whichever is asked next must know it too."""

    def close(self) -> None:
        self._channel.close()

    def call(self, request: Request[Result]) -> Result:
        rpc = rpc_of(type(request))
        timeout_s = _RECOGNITION_TIMEOUT_S if isinstance(request, Recognize) else None
        send: Callable[..., Any] = self._method(rpc.path).with_call
        return rpc.response.decode(self._send(send, rpc.request.encode(request), timeout_s))

    def submit(self, uploads: Iterable[Upload]) -> list[Job]:
        failures: list[Exception] = []

        def messages() -> Iterator[bytes]:
            # gRPC runs this in a thread of its own, and would report only that the call was cancelled.
            try:
                yield from map(SUBMIT.request.encode, uploads)
            except Exception as error:
                failures.append(error)

        content = self._send(self._channel.stream_unary(SUBMIT.path).with_call, messages(), None)
        if failures:
            raise failures[0]
        return SUBMIT.response.decode(content)

    def _send(self, send: Callable[..., Any], content: object, timeout_s: float | None) -> bytes:
        metadata = [*self._authorization, (SEQUENCE, str(self._sequence))]
        try:
            response, call = send(content, timeout=timeout_s, metadata=metadata)
        except grpc.RpcError as failure:
            raise error_of(failure, self._location) from None
        self._sequence = max(self._sequence, int(dict(call.trailing_metadata()).get(SEQUENCE, 0)))
        return response
