"""What the routes share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Annotated

from fastapi import Depends, Request

from garosu import Database
from garosu_services.gateway.web.rate import RateLimit
from garosu_services.gateway.web.references import References
from garosu_services.runtime.process import access_of
from garosu_services.runtime.settings import Settings

Admit = Callable[[], AbstractContextManager[object]]


class Backing:
    def __init__(self, database: Database, settings: Settings, admit: Admit) -> None:
        self.database, self.settings, self.admit = database, settings, admit
        self.access = access_of(settings)
        self.rate = RateLimit(settings.photos_per_minute)
        self.references = References(database, settings)
        self.max_photo_bytes = round(settings.max_photo_mb * 1e6)
        self.max_upload_bytes = round(settings.max_upload_mb * 1e6)


def backing_of(request: Request) -> Backing:
    return request.app.state.backing


# Asynchronous, or each would take a turn in a worker thread.
async def _backing(request: Request) -> Backing:
    return backing_of(request)


async def _database(request: Request) -> Database:
    return backing_of(request).database


Shared = Annotated[Backing, Depends(_backing)]
Db = Annotated[Database, Depends(_database)]
