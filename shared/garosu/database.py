"""The embedded database: a folder that any number of threads and processes can share."""

import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from garosu.arrays import U8
from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture, open_picture
from garosu.errors import DatabaseError
from garosu.features.extractor import Extractor, fingerprint
from garosu.features.model_files import graph_path
from garosu.features.tables import tables_for
from garosu.geo import Position
from garosu.parallel import Progress, no_progress
from garosu.profiles import Profile, profile_named
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.search.recognizer import Recognizer
from garosu.search.segment import Key
from garosu.site.readers import SiteFile, read_site
from garosu.store import edits, pictures
from garosu.store.archive import Archive, export_archive, import_archive
from garosu.store.events import CaptureInfo
from garosu.store.extraction import check_label
from garosu.store.folder import Folder, checked_path, is_database
from garosu.store.index import Index
from garosu.store.ingest import Outcome, add_captures
from garosu.store.refresh import refresh
from garosu.store.reindex import reindex
from garosu.store.reports import BuildingInfo, SiteReport, Summary, list_buildings, summarise
from garosu.store.selection import Selection
from garosu.store.site_import import import_source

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
    """Makes a database, or opens the one that is there if it is empty or is what is asked for."""
    path, chosen = checked_path(location), profile_named(profile or "default")
    content = tables_for(chosen).read(tables)
    database = _open_or_make(path, chosen, content, model)
    database._expect(chosen if profile else None, content if tables else None)
    return database


def import_database(
    archive: Location,
    location: Location,
    *,
    profile: str | None = None,
    model: Location | None = None,
    on_progress: Progress = no_progress,
) -> list[Outcome]:
    """Adds an export to a database. A new one takes the archive's tables and, by default, its profile."""
    path, chosen = checked_path(location), profile_named(profile) if profile else None
    with (
        closing(Archive(Path(archive))) as contents,
        _open_or_make(path, chosen or contents.profile, contents.tables, model) as database,
    ):
        database._expect(chosen, None)
        return database._import(contents, on_progress)


def _open_or_make(path: Path, profile: Profile, tables: bytes, model: Location | None) -> "Database":
    if is_database(path):
        return Database(Folder(path), model)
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
        self._folder.close()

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
        return self._folder.on_current_index(lambda index: self._recognize(index, photo, options))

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
        listed = [captures] if isinstance(captures, Capture) else list(captures)
        outcomes = self._folder.on_current_index(
            lambda index: add_captures(self._folder, index, self._extractor(index), listed, on_progress)
        )
        self._refresh(no_progress)
        return outcomes

    def captures(self, selection: Selection = Selection()) -> list[CaptureInfo]:
        return list(self._folder.index().captures.infos(selection))

    def capture(self, id_or_name: str) -> CaptureInfo:
        """By id or, where that is unique, by the name of its file."""
        return self._folder.index().captures.find(id_or_name)

    def remove_captures(self, which: Selection | str | Iterable[str], *, dry_run: bool = False) -> list[str]:
        """Removes them with their images, all or none, and returns their ids."""
        return edits.remove_captures(self._folder, [which] if isinstance(which, str) else which, dry_run)

    def pose_of(self, panorama: str | Capture) -> Pose:
        """Of a stored panorama, corrections included; or of a file not yet added, as `add` would read it."""
        pose = pictures.panorama_source(self._folder, panorama).record.current_pose
        assert pose is not None
        return pose

    def correct_pose(self, id_or_name: str, pose: Pose) -> CaptureInfo:
        """Cuts a stored panorama again from another position or attitude."""
        capture_id = self._folder.on_current_index(
            lambda index: edits.correct_pose(self._folder, index, self._extractor(index), id_or_name, pose)
        )
        self._refresh(no_progress)
        return self.capture(capture_id)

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
        file = site if isinstance(site, SiteFile) else read_site(site)
        name = file.name if source is None else source
        check_label(file.name, "source", name)
        changes = import_source(self._folder, name, file.buildings, source is not None, dry_run)
        extracted = [] if dry_run else self._refresh(on_progress)
        counts = file.defaulted_heights, file.derived_ids, file.hiding_nothing
        return SiteReport(changes, file.crs, *counts, file.skipped, len(extracted), extracted)

    def buildings(self) -> list[BuildingInfo]:
        """Those of the site, removed ones too, and those known only from photos."""
        return list_buildings(self._folder)

    def views_of(self, building_id: str) -> list[Key]:
        """The reference views that have a descriptor of it."""
        return sorted(self._folder.stack(self._folder.index()).keys_of(building_id))

    def edit_building(self, building_id: str, attributes: Mapping[str, str]) -> None:
        """Sets facts that outlast later imports. An empty value hides the file's."""
        edits.edit_building(self._folder, building_id, attributes)

    def remove_building(self, building_id: str, *, dry_run: bool = False) -> list[str]:
        """No capture that is here will answer with it again. Photos of it alone go too: returns their ids."""
        return edits.remove_building(self._folder, building_id, dry_run)

    def restore_building(self, building_id: str, on_progress: Progress = no_progress) -> None:
        """Undoes a removal, but for the photos that it deleted."""
        edits.restore_building(self._folder, building_id)
        self._refresh(on_progress)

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
        chosen = profile_named(profile) if profile else index.profile
        keeps = not tables and tables_for(chosen) is tables_for(index.profile)
        self._reindex(chosen, index.tables if keeps else tables_for(chosen).read(tables), on_progress)

    def _reindex(self, profile: Profile, tables: bytes, on_progress: Progress) -> None:
        reindex(self._folder, Extractor(profile, tables, self._model), tables, on_progress)

    def _expect(self, profile: Profile | None, tables: bytes | None) -> None:
        index = self._folder.index()
        has_profile = profile in (None, index.profile)
        if has_profile and tables in (None, index.tables):
            return
        if any(index.captures.infos(Selection())):
            difference, flag = ("other tables", "tables") if has_profile else ("another profile", "profile")
            raise DatabaseError(
                f"{self._folder.path}: a database with {difference} is already here "
                f"({index.profile.name}); convert it with `garosu reindex --{flag}`"
            )
        # With no captures, there is nothing to convert.
        self._reindex(profile or index.profile, tables or index.tables, no_progress)

    def _import(self, archive: Archive, on_progress: Progress) -> list[Outcome]:
        folder = self._folder
        outcomes = folder.on_current_index(
            lambda index: import_archive(folder, index, archive, partial(self._extractor, index), on_progress)
        )
        self._refresh(on_progress)
        return outcomes

    def _refresh(self, on_progress: Progress) -> list[CaptureInfo]:
        folder = self._folder
        return folder.on_current_index(
            lambda index: refresh(
                folder, index, partial(self._extractor, index), partial(folder.writing, index), on_progress
            )
        )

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
