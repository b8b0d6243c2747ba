"""What surrounds every request: its id, the headers that confine a page, its metrics and its log line."""

import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from garosu.client.channel import REQUEST_ID
from garosu_services.gateway.web.errors import code_of, refusal_of
from garosu_services.runtime.calls import calling
from garosu_services.runtime.metrics import record_call

LATE_STATUS = "garosu.late_status"
"""A key of the scope, for a stream that fails after its 200 has been sent."""

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
]
_MOST_DISCARDED_BYTES = 1_000_000
"""Closing on an unread body can cost the client its answer, so a small one is left to arrive."""


class Envelope:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, asked, status = time.perf_counter(), Headers(scope=scope), 0
        is_long = "transfer-encoding" in asked or int(asked.get("content-length", 0)) > _MOST_DISCARDED_BYTES

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers.raw.extend(_HEADERS)
                headers[REQUEST_ID] = call.request_id
                headers.setdefault("cache-control", "no-cache" if "etag" in headers else "no-store")
                if status == 408 or (status >= 400 and is_long):
                    headers["connection"] = "close"
            await send(message)

        with calling(asked.get(REQUEST_ID)) as call:
            try:
                await self._app(scope, receive, send_with_headers)
            except Exception as error:
                refusal = refusal_of(error)
                if not status:
                    await refusal.response()(scope, receive, send_with_headers)
                status = refusal.status_code
            record_call(_label(scope), code_of(scope.get(LATE_STATUS, status)), time.perf_counter() - start)


def _label(scope: Scope) -> str:
    """One of a fixed few, whatever was asked for."""
    route = scope.get("route")
    if scope["method"] in (getattr(route, "methods", None) or ()):
        return f"{scope['method']} {getattr(route, 'path', '')}"
    return "HTTP other"
