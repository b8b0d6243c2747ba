"""The embedded database: a folder that any number of threads and processes can share."""

import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from garosu.arrays import U8
from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture, open_picture
from garosu.errors import DatabaseError, InputError
from garosu.features.extractor import Extractor, fingerprint
from garosu.features.model_files import graph_path
from garosu.features.tables import read_tables
from garosu.geo import Position
from garosu.parallel import Progress, no_progress
from garosu.profiles import Profile, profile_named
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.search.recognizer import Recognizer
from garosu.site.readers import SiteFile, read_site
from garosu.store import pictures
from garosu.store.archive import Archive, export_archive, import_archive
from garosu.store.events import CaptureInfo
from garosu.store.extraction import check_label, extract, stored_source
from garosu.store.folder import Folder, checked_path, is_database
from garosu.store.index import Index
from garosu.store.ingest import Extracted, Outcome, add_captures, commit
from garosu.store.refresh import refresh
from garosu.store.reindex import reindex
from garosu.store.reports import BuildingInfo, SiteReport, Summary, list_buildings, summarise
from garosu.store.rules import EditBuilding, PutCapture, RemoveBuilding, RemoveCapture, RestoreBuilding
from garosu.store.selection import Selection
from garosu.store.site_import import plan_import

Location = Path | str
Photo = Path | str | bytes | Picture
_QUERY = QueryOptions()


def open(location: Location, *, model: Location | None = None) -> "Database":
    """`model` is a folder with DINOv2's weights, for machines that cannot download them."""
    return Database(Folder(checked_path(location)), model)


def create(
    location: Location,
    profile: str | None = None,
    *,
    tables: Location | None = None,
    model: Location | None = None,
) -> "Database":
    """Makes a database, or opens the one that is there if it agrees with what is asked for."""
    path, chosen, content = checked_path(location), profile_named(profile or "default"), read_tables(tables)
    database = open(path, model=model) if is_database(path) else _make(path, chosen, content, model)
    index = database._folder.index()
    if (profile and index.profile != chosen) or (tables and index.tables != content):
        raise DatabaseError(
            f"{path}: a database with {'other tables' if index.profile == chosen else 'another profile'} "
            f"is already here ({index.profile.name}); `garosu reindex` changes them"
        )
    return database


def import_database(
    archive: Location,
    location: Location,
    *,
    model: Location | None = None,
    on_progress: Progress = no_progress,
) -> list[Outcome]:
    """Adds an export to a database; a new one takes the archive's profile and tables."""
    path = checked_path(location)
    with closing(Archive(Path(archive))) as contents:
        if not is_database(path):
            _make(path, profile_named(contents.manifest.profile), contents.tables, model).close()
        with open(path, model=model) as database:
            folder, index = database._folder, database._folder.index()
            outcomes = import_archive(
                folder, index, contents, partial(database._extractor, index), on_progress
            )
            database._refresh(index, on_progress)
            return outcomes


def _make(path: Path, profile: Profile, tables: bytes, model: Location | None) -> "Database":
    if profile.learned:
        # First, so that a machine without the model is left no database that needs it.
        graph_path(model)
    return Database(Folder.create(path, profile, tables), model)


class Database:
    """Get one from `garosu.open` or `garosu.create`. A write is durable and searchable once it returns."""

    def __init__(self, folder: Folder, model: Location | None) -> None:
        self._folder = folder
        self._model = model
        self._loaded: Extractor | None = None
        self._loading = threading.Lock()
        folder.index()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._folder.index().ledger.close()

    def recognize(
        self,
        photo: Photo,
        *,
        position: Position | None = None,
        use_gps: bool = True,
        radius_m: float = _QUERY.radius_m,
        top: int = _QUERY.top,
        min_confidence: float = _QUERY.min_confidence,
    ) -> Answer:
        """Names the building in a file, or in its bytes. See `QueryOptions` for the rest."""
        options = QueryOptions(position, use_gps, radius_m, top, min_confidence)
        index = self._folder.index()
        try:
            return self._recognize(index, photo, options)
        except DatabaseError:
            if index is self._folder.index():
                raise
            # A reindex took the old index away in mid-query.
            return self._recognize(self._folder.index(), photo, options)

    def _recognize(self, index: Index, photo: Photo, options: QueryOptions) -> Answer:
        extractor = self._extractor(index)
        start = time.perf_counter()
        stack = self._folder.stack(index)
        answer = Recognizer(index.profile, extractor, stack, stack).recognize(_picture(photo), options)
        candidates = tuple(
            replace(c, attributes=index.site.attributes(c.building_id)) for c in answer.candidates
        )
        timings_ms = answer.timings_ms | {"total": 1e3 * (time.perf_counter() - start)}
        return replace(answer, candidates=candidates, timings_ms=timings_ms)

    def draw(self, photo: Photo, answer: Answer) -> U8:
        """RGB: the photo beside its first candidate's view, with the inliers joined."""
        return pictures.draw_answer(self._folder, _picture(photo), answer)

    def add(
        self, captures: Capture | Iterable[Capture], on_progress: Progress = no_progress
    ) -> list[Outcome]:
        """One outcome for each capture, in order. A bad one fails alone, and the rest go on."""
        index = self._folder.index()
        listed = [captures] if isinstance(captures, Capture) else list(captures)
        outcomes = add_captures(self._folder, index, self._extractor(index), listed, on_progress)
        self._refresh(index, no_progress)
        return outcomes

    def captures(self, selection: Selection = Selection()) -> list[CaptureInfo]:
        return list(self._folder.index().captures.infos(selection))

    def capture(self, id_or_name: str) -> CaptureInfo:
        """By id or, where that is unique, by the name of its file."""
        return self._folder.index().captures.find(id_or_name)

    def remove_captures(self, which: Selection | str | Iterable[str], *, dry_run: bool = False) -> list[str]:
        """Removes them with their images, all or none, and returns their ids."""
        if which == Selection():
            raise InputError("remove", "nothing was selected: give a collection, a date or a box")
        index = self._folder.index()
        with self._folder.writing(index):
            names = [which] if isinstance(which, str) else which
            infos = (
                index.captures.infos(names)
                if isinstance(names, Selection)
                else map(index.captures.find, names)
            )
            ids = list(dict.fromkeys(info.record.id for info in infos))
            revision = index.ledger.advance("revision")
            index.submit(RemoveCapture(capture_id, revision) for capture_id in ids if not dry_run)
        return ids

    def pose_of(self, panorama: str | Capture) -> Pose:
        """Of a stored panorama, corrections included; or of a file, as `add` would read it."""
        pose = pictures.panorama_source(self._folder, panorama).record.current_pose
        assert pose is not None
        return pose

    def correct_pose(self, id_or_name: str, pose: Pose) -> CaptureInfo:
        """Cuts a stored panorama again from another position or attitude."""
        index = self._folder.index()
        with self._folder.writing(index):
            record = pictures.panorama_record(index, id_or_name)
            revision = index.ledger.advance("revision")
        source = stored_source(self._folder, replace(record, correction=pose))
        put = extract(source, revision, self._extractor(index), index)
        commit(self._folder, index, [Extracted(source, PutCapture(put, may_replace=True))])
        self._refresh(index, no_progress)
        return self.capture(record.id)

    def preview(self, panorama: str | Capture, pose: Pose | None = None, width: int = 2048) -> U8:
        """RGB: a panorama, stored or not, levelled and with its masks. `pose` tries out another."""
        return pictures.draw_panorama(self._folder, panorama, pose, width)

    def import_site(
        self,
        site: SiteFile | Location,
        *,
        source: str | None = None,
        dry_run: bool = False,
        on_progress: Progress = no_progress,
    ) -> SiteReport:
        """Replaces the buildings of one source, which is named for the file unless `source` is given.

        To pass `SiteOptions`, give what `garosu.read_site` returns.
        """
        file, index = site if isinstance(site, SiteFile) else read_site(site), self._folder.index()
        name = file.name if source is None else source
        check_label(file.name, "source", name)
        with self._folder.writing(index):
            revision = index.ledger.advance("revision")
            events, changes = plan_import(index, name, file.buildings, revision, is_named=source is not None)
            index.record([] if dry_run else events)
        extracted = 0 if dry_run else self._refresh(index, on_progress)
        counts = file.defaulted_heights, file.derived_ids, file.hiding_nothing
        return SiteReport(changes, file.crs, *counts, file.skipped, extracted)

    def buildings(self) -> list[BuildingInfo]:
        """Those of the site, removed ones too, and those known only from photos."""
        return list_buildings(self._folder)

    def edit_building(self, building_id: str, attributes: Mapping[str, str]) -> None:
        """Sets facts that outlast later imports. An empty value hides the file's."""
        index = self._folder.index()
        with self._folder.writing(index):
            self._check_known(index, building_id)
            edits = {str(name): str(value) for name, value in attributes.items()}
            index.submit([EditBuilding(building_id, index.ledger.advance("revision"), edits)])

    def remove_building(self, building_id: str, *, dry_run: bool = False) -> list[str]:
        """No capture that is here will answer with it again. Photos of it alone go too: returns their ids."""
        index = self._folder.index()
        with self._folder.writing(index):
            self._check_known(index, building_id)
            photos, revision = index.captures.photos_only_of(building_id), index.ledger.advance("revision")
            removals = [RemoveCapture(capture_id, revision) for capture_id in photos]
            if not dry_run:
                index.submit([RemoveBuilding(building_id, revision, datetime.now(UTC)), *removals])
        return photos

    def restore_building(self, building_id: str, on_progress: Progress = no_progress) -> None:
        """Undoes a removal, but for the photos that it deleted."""
        index = self._folder.index()
        with self._folder.writing(index):
            if not any(index.submit([RestoreBuilding(building_id, index.ledger.advance("revision"))])):
                raise InputError(f"building {building_id}", "has not been removed")
        self._refresh(index, on_progress)

    def info(self) -> Summary:
        return summarise(self._folder)

    def export(self, archive: Location, on_progress: Progress = no_progress) -> None:
        export_archive(self._folder, Path(archive), on_progress)

    def reindex(
        self,
        profile: str | None = None,
        *,
        tables: Location | None = None,
        on_progress: Progress = no_progress,
    ) -> None:
        """Extracts every capture again. Queries and writes go on meanwhile, and a second call resumes."""
        index = self._folder.index()
        content = read_tables(tables) if tables else index.tables
        extractor = Extractor(profile_named(profile) if profile else index.profile, content, self._model)
        reindex(self._folder, extractor, content, on_progress)

    def _check_known(self, index: Index, building_id: str) -> None:
        if not index.site.event(building_id) and building_id not in index.stack().descriptors_by_building():
            raise InputError(
                f"building {building_id}", "is not in the database; `garosu list --buildings` shows them"
            )

    def _refresh(self, index: Index, on_progress: Progress) -> int:
        writing = partial(self._folder.writing, index)
        return refresh(self._folder, index, partial(self._extractor, index), writing, on_progress)

    def _extractor(self, index: Index) -> Extractor:
        with self._loading:
            if self._loaded is None or self._loaded.fingerprint != index.fingerprint:
                tables = index.tables
                if fingerprint(index.profile, tables) != index.fingerprint:
                    raise DatabaseError(
                        f"{self._folder.path}: was made by another version of the extractor, whose codes "
                        "cannot be compared with this one's. Run `garosu reindex`"
                    )
                self._loaded = Extractor(index.profile, tables, self._model)
            return self._loaded


def _picture(photo: Photo) -> Picture:
    return photo if isinstance(photo, Picture) else open_picture(photo)
