"""Tokens, rates and sizes, all checked before a body is read. FastAPI's dependencies run only after that."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.types import Message, Receive

from garosu import AccessError
from garosu_services.gateway.web.backing import Backing, backing_of
from garosu_services.gateway.web.errors import Refusal

_Handler = Callable[[Request], Coroutine[Any, Any, Response]]
_MOST_FIELDS = 32


class _GuardedRoute(APIRoute):
    SECURITY: tuple[dict[str, list[str]], ...] = ({"token": []},)
    """For the schema."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["openapi_extra"] = {"security": self.SECURITY}
        super().__init__(*arguments, **options)

    def get_route_handler(self) -> _Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if self.body_field and not self.dependant.query_params and request.query_params:
                name = next(iter(request.query_params))
                raise Refusal(400, name, "belongs in the body, as with `curl -F`, and not in the address")
            return await self.guard(handle, request, backing_of(request))

        return guarded

    async def guard(self, handle: _Handler, request: Request, backing: Backing) -> Response:
        raise NotImplementedError


class OperatorRoute(_GuardedRoute):
    async def guard(self, handle: _Handler, request: Request, backing: Backing) -> Response:
        backing.access.check(request.headers.get("authorization"))
        receive = _limited(request, backing.max_upload_bytes, lambda: backing.settings.upload_timeout_s)
        return await handle(Request(request.scope, receive))


class VisitorRoute(_GuardedRoute):
    SECURITY = ({}, {"token": []})

    async def guard(self, handle: _Handler, request: Request, backing: Backing) -> Response:
        authorization = request.headers.get("authorization")
        backing.access.check(authorization, only_recognises=True)
        # For the whole photo, since it holds a place among those in flight while it arrives.
        deadline = time.monotonic() + backing.settings.upload_timeout_s
        receive = _limited(request, backing.max_photo_bytes, lambda: deadline - time.monotonic())
        if not _is_operator(backing, authorization):
            _check_rate(request, backing)
        with backing.admit():
            return await handle(_InMemoryRequest(request.scope, receive))


def _is_operator(backing: Backing, authorization: str | None) -> bool:
    try:
        backing.access.check(authorization)
    except AccessError:
        return False
    return True


def _check_rate(request: Request, backing: Backing) -> None:
    if wait_s := math.ceil(backing.rate.wait_s(request.client.host if request.client else "")):
        cause = f"the limit is {backing.settings.photos_per_minute} photos a minute; try again in {wait_s} s"
        raise Refusal(429, None, cause, {"Retry-After": str(wait_s)})


def _limited(request: Request, max_bytes: int, patience_s: Callable[[], float]) -> Receive:
    """Refuses at once by the stated length, and as it goes for a body in chunks."""
    if (stated := int(request.headers.get("content-length", 0))) > max_bytes:
        raise Refusal(413, "upload", f"has {stated:,} bytes; the limit is {max_bytes:,}")
    received = 0

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout(patience_s()):
                message = await request.receive()
        except TimeoutError:
            raise Refusal(408, "upload", "took too long to arrive") from None
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise Refusal(413, "upload", f"has more bytes than the limit of {max_bytes:,}")
        return message

    return receive


class _InMemoryParser(MultiPartParser):
    spool_max_size = 0
    """No limit: a visitor's photo never reaches a disk."""


class _InMemoryRequest(Request):
    async def form(self, **_: Any) -> FormData:  # type: ignore[override]
        if not self.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise Refusal(400, "image", "send it as multipart/form-data, as `curl -F image=@a.jpg` does")
        try:
            return await _InMemoryParser(
                self.headers, self.stream(), max_files=1, max_fields=_MOST_FIELDS
            ).parse()
        except MultiPartException as error:
            raise Refusal(400, "upload", error.message) from None
