"""The database as a whole."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Request, Response, UploadFile
from fastapi.responses import StreamingResponse

from garosu.parallel import Progress
from garosu.store.jobs import Outcome
from garosu.store.reports import Summary
from garosu_services.gateway.web.backing import Db
from garosu_services.gateway.web.guards import OperatorRoute
from garosu_services.gateway.web.progress import STREAMED, with_progress
from garosu_services.gateway.web.routes.forms import Fields, multipart
from garosu_services.gateway.web.uploads import Received

router = APIRouter(prefix="/v1", tags=["Database"], route_class=OperatorRoute)

_ZIP = "application/zip"
_CHUNK_BYTES = 2**20


class Method(Fields):
    profile: str | None = None
    """`default`, `fast` or `paper`. Left out, it stays as it is."""
    tables: UploadFile | None = None
    """From `garosu train`."""


@router.get("/info")
def info(database: Db) -> Summary:
    """What it holds."""
    return database.info()


@router.get("/export", response_class=Response, responses={200: {"content": {_ZIP: {}}}})
def export(database: Db) -> Response:
    """All of it, images included, as `garosu export` writes it."""
    with TemporaryDirectory(prefix="garosu-") as folder:
        database.export(path := Path(folder, "garosu.zip"))
        # Deleted while open, so that nothing is left behind however the download ends.
        size_bytes, file = path.stat().st_size, path.open("rb")
    headers = {"Content-Disposition": f"attachment; filename={path.name}", "Content-Length": str(size_bytes)}
    return StreamingResponse(_chunks(file), media_type=_ZIP, headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


@router.post("/import", response_model=list[Outcome], responses=STREAMED)
def import_archive(archive: UploadFile, request: Request, database: Db) -> Response:
    """Adds an export."""
    received = Received(archive)

    def work(on_progress: Progress) -> list[Outcome]:
        with received:
            return database.import_archive(received.path, on_progress)

    return with_progress(request, work)


@router.post("/reindex", response_model=Summary, responses=STREAMED)
def reindex(request: Request, database: Db, method: Annotated[Method, multipart()]) -> Response:
    """Extracts every capture again. Queries and writes go on meanwhile, and a second call resumes."""
    tables = Received(method.tables) if method.tables else None

    def work(on_progress: Progress) -> Summary:
        with tables or nullcontext():
            database.reindex(method.profile, tables=tables.path if tables else None, on_progress=on_progress)
        return database.info()

    return with_progress(request, work)
