"""Whatever goes wrong, as one shape of JSON."""

from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from garosu import AccessError, GarosuError, InputError, OverloadedError, UnavailableError
from garosu_services.gateway.web.responses import json_response
from garosu_services.gateway.web.wording import for_the_web
from garosu_services.runtime.calls import current_call
from garosu_services.runtime.process import log

_LONGEST_TEXT = 800
_CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    404: "NOT_FOUND",
    405: "UNIMPLEMENTED",
    408: "DEADLINE_EXCEEDED",
    409: "FAILED_PRECONDITION",
    413: "OUT_OF_RANGE",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
"""gRPC's names, so that clients and dashboards need only one set."""
_RETRY = {"Retry-After": str(OverloadedError.RETRY_AFTER_S)}
# The most specific first.
_STATUSES: dict[type[GarosuError], tuple[int, dict[str, str]]] = {
    AccessError: (401, {"WWW-Authenticate": "Bearer"}),
    OverloadedError: (429, _RETRY),
    UnavailableError: (503, _RETRY),
    GarosuError: (409, {}),
}


@dataclass(frozen=True, slots=True)
class Failure:
    """`error` is the whole message: the `source`, if one file or field is at fault, and then the `cause`."""

    error: str
    code: str
    source: str | None
    cause: str
    request_id: str


class Refusal(HTTPException):
    """An `HTTPException`, since FastAPI hides any other that is raised while it reads a body."""

    def __init__(
        self, status: int, source: str | None, cause: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, cause, headers)
        self.source = source

    def failure(self) -> Failure:
        source, cause = self.source and _printable(self.source), _printable(self.detail)
        message = f"{source}: {cause}" if source else cause
        return Failure(message, code_of(self.status_code), source, cause, current_call().request_id)

    def response(self) -> Response:
        return json_response(self.failure(), self.status_code, self.headers)


def code_of(status: int) -> str:
    return "OK" if status < 400 else _CODES.get(status, _CODES[400])


def refusal_of(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, None, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place, *field = first["loc"]
        cause = (
            "must be a file, as with `curl -F image=@a.jpg`" if "UploadFile" in first["msg"] else first["msg"]
        )
        return Refusal(400, ".".join(map(str, field)) or place, cause)
    if isinstance(error, InputError):
        return Refusal(400, error.source, for_the_web(error.cause))
    for kind, (status, headers) in _STATUSES.items():
        if isinstance(error, kind):
            return Refusal(status, None, str(error), headers)
    log.error("internal error", exc_info=error)
    return Refusal(500, None, f"internal error; see the logs for {current_call().request_id}")


def _printable(text: str) -> str:
    return text[:_LONGEST_TEXT].encode(errors="replace").decode()
