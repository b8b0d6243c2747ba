"""Long work, reported as it goes to a client that asks for that."""

import contextvars
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from garosu.parallel import Progress, no_progress
from garosu_services.gateway.web.envelope import LATE_STATUS
from garosu_services.gateway.web.errors import refusal_of
from garosu_services.gateway.web.responses import json_response

LINES = "application/x-ndjson"
STREAMED: dict[int | str, dict[str, Any]] = {
    200: {"description": f"With `Accept: {LINES}`: lines of progress, and then this.", "content": {LINES: {}}}
}
_HEARTBEAT_S = 10
"""Proxies give up on a response that is silent for long."""


def with_progress(request: Request, work: Callable[[Progress], object]) -> Response:
    """The result; or lines of `{"done", "total"}`, and then `{"result"}` or an error."""
    if LINES not in request.headers.get("accept", ""):
        return json_response(work(no_progress))
    lines: queue.SimpleQueue[object] = queue.SimpleQueue()

    def run() -> None:
        try:
            lines.put({"result": work(lambda done, total: lines.put({"done": done, "total": total}))})
        except Exception as error:
            refusal = refusal_of(error)
            request.scope[LATE_STATUS] = refusal.status_code
            lines.put(refusal.failure())
        lines.put(None)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return StreamingResponse(_encoded(lines), media_type=LINES, headers={"X-Accel-Buffering": "no"})


def _encoded(lines: queue.SimpleQueue[object]) -> Iterator[bytes]:
    line: object = {"done": 0, "total": 0}
    while line is not None:
        yield msgspec.json.encode(line) + b"\n"
        try:
            line = lines.get(timeout=_HEARTBEAT_S)
        except queue.Empty:
            continue
