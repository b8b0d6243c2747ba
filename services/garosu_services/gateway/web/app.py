"""Puts the routes together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from garosu_services.gateway.web.backing import Backing
from garosu_services.gateway.web.envelope import Envelope
from garosu_services.gateway.web.errors import Failure, refusal_of
from garosu_services.gateway.web.routes import buildings, captures, poses, recognition, upkeep

_STATIC = Path(__file__).parent / "static"
_PAGES = {"/": "visitor", "/operator": "operator", "/docs": "docs"}
_SPARE_THREADS = 64
"""So that operators' long calls leave room for every photo that is admitted."""


def make_app(backing: Backing) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        current_default_thread_limiter().total_tokens = backing.settings.max_queries + _SPARE_THREADS
        yield

    app = _Application(
        title="Garosu",
        version=version("garosu"),
        summary="Photograph a building, and Garosu tells you which one it is.",
        lifespan=lifespan,
        # FastAPI's own pages need the internet, and its telemetry would record what visitors send.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"default": {"model": Failure, "description": "What went wrong."}},
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), _refuse),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backing = backing
    app.add_middleware(Envelope)
    modules = (captures, poses, buildings, upkeep)
    for router in (recognition.router, recognition.open_router, *(module.router for module in modules)):
        app.include_router(router)
    for path, page in _PAGES.items():
        _add_page(app, path, _STATIC / page / "index.html")
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema


async def _refuse(_: Request, error: Exception) -> Response:
    return refusal_of(error).response()


def _add_page(app: FastAPI, path: str, file: Path) -> None:
    async def page() -> Response:
        return FileResponse(file)

    app.add_api_route(path, page, methods=["GET", "HEAD"], include_in_schema=False)
