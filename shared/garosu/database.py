"""The public API, which is the same for a folder and for a running system."""

import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from garosu import pictures
from garosu.arrays import F32, U8
from garosu.backend import Backend
from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture, open_picture
from garosu.export import export_archive
from garosu.features.tables import tables_after, tables_for
from garosu.geo import Position
from garosu.parallel import Progress, no_progress
from garosu.profiles import profile_named
from garosu.search.answer import Answer, Candidate
from garosu.search.options import QueryOptions
from garosu.search.segment import Key
from garosu.site.readers import SiteFile, read_site
from garosu.store import edits, questions
from garosu.store.archive import Archive
from garosu.store.coverage import as_geojson
from garosu.store.events import CaptureInfo
from garosu.store.jobs import Job, JobStatus, Outcome
from garosu.store.labels import check_label
from garosu.store.reports import BuildingInfo, SiteReport, Summary
from garosu.store.selection import Selection
from garosu.store.site_import import ImportSite

Location = Path | str
Photo = Path | str | bytes | Picture
_QUERY = QueryOptions()


class Database:
    """Get one from `garosu.open` or `garosu.create`. A write is durable and searchable once it returns."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._backend.close()

    def recognize(
        self,
        photo: Photo,
        *,
        position: Position | None = None,
        use_gps: bool = True,
        radius_m: float = _QUERY.radius_m,
        top: int = _QUERY.top,
        min_confidence: float = _QUERY.min_confidence,
        thorough: bool = False,
    ) -> Answer:
        """Names the building in a file, or in its bytes. See `QueryOptions` for the rest."""
        options = QueryOptions(position, use_gps, radius_m, top, min_confidence, thorough)
        start = time.perf_counter()
        answer = self._backend.recognize(_picture(photo), options)
        return replace(answer, timings_ms=answer.timings_ms | {"total": 1e3 * (time.perf_counter() - start)})

    def draw(self, photo: Photo, answer: Answer) -> U8:
        """RGB: the photo with its buildings outlined, beside the view that it matched, inliers joined."""
        return pictures.draw_answer(self._backend, _picture(photo), answer)

    def outline(self, photo: Photo, candidate: Candidate) -> F32:
        """(N, 2): as in the answer's `buildings`, but of any candidate. Empty if too little matched."""
        return pictures.outline_facade(self._backend, _picture(photo), candidate)

    def facade(self, view: Key) -> U8:
        """RGB: one of `views_of` a building, or of an answer's `views`, cropped to that building."""
        return pictures.draw_facade(self._backend, view)

    def add(
        self, captures: Capture | Iterable[Capture], on_progress: Progress = no_progress
    ) -> list[Outcome]:
        """One outcome for each capture, in order. A bad one fails alone, and the rest go on."""
        return [job.outcome for job in self._backend.add(_listed(captures), on_progress, wait=True)]

    def submit(self, captures: Capture | Iterable[Capture], *, wait: bool = False) -> list[Job]:
        """As `add`, but unless told to wait, a running system answers once they are safely queued."""
        return self._backend.add(_listed(captures), no_progress, wait)

    def jobs(
        self, status: JobStatus | None = None, *, capture_id: str | None = None, limit: int = 100
    ) -> list[Job]:
        """Those of the last week, the newest first."""
        return self._backend.ask(questions.ListJobs(status, capture_id, limit))

    def retry(self, job_ids: Iterable[int] = (), on_progress: Progress = no_progress) -> list[Job]:
        """These failed jobs, or all of them. Each keeps its place in the order of writes."""
        return self._backend.retry(job_ids, on_progress)

    def captures(self, selection: Selection = Selection()) -> list[CaptureInfo]:
        return self._backend.ask(questions.ListCaptures(selection))

    def capture(self, id_or_name: str) -> CaptureInfo:
        """By id or, where that is unique, by the name of its file."""
        return self._backend.ask(questions.FindCapture(id_or_name))

    def remove_captures(self, which: Selection | str | Iterable[str], *, dry_run: bool = False) -> list[str]:
        """Removes them with their images, all or none, and returns their ids."""
        if isinstance(which, Selection):
            return self._backend.edit(edits.RemoveCaptures((), which, dry_run))
        names = (which,) if isinstance(which, str) else tuple(which)
        return self._backend.edit(edits.RemoveCaptures(names, None, dry_run))

    def pose_of(self, panorama: str | Capture) -> Pose:
        """Of a stored panorama, as its views were cut; or of a file not yet added, as `add` would read it."""
        if isinstance(panorama, str):
            return self.capture(panorama).record.panorama_pose(panorama)
        return pictures.panorama_source(self._backend, panorama).record.panorama_pose(panorama.label)

    def correct_pose(self, id_or_name: str, pose: Pose) -> CaptureInfo:
        """Cuts a stored panorama again from another position or attitude."""
        return self.capture(self._backend.correct_pose(id_or_name, pose))

    def preview(self, panorama: str | Capture, pose: Pose | None = None, width: int = 2048) -> U8:
        """RGB: a panorama, stored or not, levelled and with its masks. `pose` tries out another."""
        return pictures.draw_panorama(self._backend, panorama, pose, width)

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
        edit = ImportSite(name, file.buildings, source is not None, dry_run)
        changes, extracted = self._backend.edit_site(edit, on_progress)
        counts = file.defaulted_heights, file.derived_ids, file.hiding_nothing
        return SiteReport(changes, file.crs, *counts, file.skipped, len(extracted), extracted)

    def buildings(self) -> list[BuildingInfo]:
        """Those of the site, removed ones too, and those known only from photos."""
        return self._backend.ask(questions.ListBuildings())

    def building(self, building_id: str) -> BuildingInfo:
        return self._backend.ask(questions.FindBuilding(building_id))

    def coverage(self) -> dict[str, Any]:
        """GeoJSON: each building, with how many views it can be recognised from and how old those are."""
        return as_geojson(self._backend.ask(questions.ListCoverage()), datetime.now(UTC))

    def views_of(self, building_id: str) -> list[Key]:
        """The reference views that have a descriptor of it."""
        return self._backend.ask(questions.ListViews(building_id))

    def edit_building(self, building_id: str, attributes: Mapping[str, str]) -> None:
        """Sets facts that outlast later imports. An empty value hides the file's."""
        facts = {str(name): str(value) for name, value in attributes.items()}
        self._backend.edit(edits.EditBuilding(building_id, facts))

    def remove_building(self, building_id: str, *, dry_run: bool = False) -> list[str]:
        """No capture that is here will answer with it again. Photos of it alone go too: returns their ids."""
        return self._backend.edit(edits.RemoveBuilding(building_id, dry_run))

    def restore_building(self, building_id: str, on_progress: Progress = no_progress) -> None:
        """Undoes a removal, but for the photos that it deleted."""
        self._backend.edit_site(edits.RestoreBuilding(building_id), on_progress)

    def info(self) -> Summary:
        return replace(self._backend.ask(questions.GetSummary()), path=self._backend.location)

    def export(self, archive: Location, on_progress: Progress = no_progress) -> None:
        export_archive(self._backend, Path(archive), on_progress)

    def import_archive(self, archive: Location, on_progress: Progress = no_progress) -> list[Outcome]:
        """Adds an export. `garosu.import_database` can also make a new database of one."""
        with closing(Archive(Path(archive))) as contents:
            return self._backend.add_archive(contents, on_progress)

    def reindex(
        self,
        profile: str | None = None,
        *,
        tables: Location | None = None,
        on_progress: Progress = no_progress,
    ) -> None:
        """Extracts every capture again. Queries and writes go on meanwhile, and a second call resumes."""
        method = self._backend.ask(questions.GetMethod())
        old, new = profile_named(method.profile), profile_named(profile or method.profile)
        content = tables_for(new).read(tables) if tables else tables_after(old, method.tables, new)
        self._backend.reindex(new, content, on_progress)


def _picture(photo: Photo) -> Picture:
    return photo if isinstance(photo, Picture) else open_picture(photo)


def _listed(captures: Capture | Iterable[Capture]) -> list[Capture]:
    return [captures] if isinstance(captures, Capture) else list(captures)
