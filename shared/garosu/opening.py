"""From a folder's path or a `grpc://` address to a `Database`."""

import re
from contextlib import closing
from pathlib import Path

from garosu.backend import Backend
from garosu.database import Database, Location
from garosu.embedded import Embedded
from garosu.errors import DatabaseError
from garosu.features.model_files import graph_path
from garosu.features.tables import tables_after, tables_for
from garosu.parallel import Progress, no_progress
from garosu.profiles import Profile, profile_named
from garosu.store.archive import Archive
from garosu.store.folder import Folder, checked_path, is_database
from garosu.store.jobs import Outcome
from garosu.store.questions import GetMethod, GetSummary


def is_address(location: Location) -> bool:
    # A `Path` folds the two slashes into one.
    return bool(re.match(r"\w\w+:/", str(location)))


def exists(location: Location) -> bool:
    """Whether `open` would find a database, provided that a running system can be reached."""
    return is_address(location) or is_database(checked_path(location))


def open(location: Location, *, model: Location | None = None, token: str | None = None) -> Database:
    """`location` is a folder, or `grpc://host:port` (`grpcs://` with TLS).

    For a folder, `model` names one with DINOv2's weights, on machines that cannot download them. For a
    running system, `token` takes the place of `GAROSU_TOKEN`.
    """
    return Database(_backend(location, model, token))


def create(
    location: Location,
    profile: str | None = None,
    *,
    tables: Location | None = None,
    model: Location | None = None,
    token: str | None = None,
) -> Database:
    """Makes a database, or opens the one that is there if it is empty or is what is asked for."""
    if tables and not profile and exists(location):
        with closing(_backend(location, model, token)) as found:
            profile = found.ask(GetMethod()).profile
    chosen = profile_named(profile or "default")
    content = tables_for(chosen).read(tables)
    backend = _open_or_make(location, chosen, content, model, token)
    if profile or tables:
        _expect(backend, chosen, content if tables else None)
    return Database(backend)


def import_database(
    archive: Location,
    location: Location,
    *,
    profile: str | None = None,
    model: Location | None = None,
    token: str | None = None,
    on_progress: Progress = no_progress,
) -> list[Outcome]:
    """Adds an export to a database. A new one takes the archive's tables and, by default, its profile."""
    asked = profile_named(profile) if profile else None
    with closing(Archive(Path(archive))) as contents:
        chosen = asked or contents.profile
        tables = tables_after(contents.profile, contents.tables, chosen)
        with closing(_open_or_make(location, chosen, tables, model, token)) as backend:
            if asked:
                _expect(backend, asked, None)
            return backend.add_archive(contents, on_progress)


def _backend(location: Location, model: Location | None, token: str | None) -> Backend:
    if is_address(location):
        from garosu.client.remote import connect

        return connect(str(location), token)
    return Embedded(Folder(checked_path(location)), model)


def _open_or_make(
    location: Location, profile: Profile, tables: bytes, model: Location | None, token: str | None
) -> Backend:
    if exists(location):
        return _backend(location, model, token)
    if profile.learned:
        # First, so that a machine without the model is left no database that needs it.
        graph_path(model)
    return Embedded(Folder.create(checked_path(location), profile, tables), model)


def _expect(backend: Backend, profile: Profile, tables: bytes | None) -> None:
    method = backend.ask(GetMethod())
    has_profile = profile.name == method.profile
    if has_profile and tables in (None, method.tables):
        return
    summary = backend.ask(GetSummary())
    if summary.photos or summary.panoramas or summary.queued_jobs:
        difference, flag = ("other tables", "tables") if has_profile else ("another profile", "profile")
        raise DatabaseError(
            f"{backend.location}: a database with {difference} is already here "
            f"({method.profile}); convert it with `garosu reindex --{flag}`"
        )
    # With no captures, there is nothing to convert.
    backend.reindex(
        profile, tables or tables_after(profile_named(method.profile), method.tables, profile), no_progress
    )
