"""What `Database` needs of the place where the data is: a folder, or a running system."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture
from garosu.parallel import Progress
from garosu.profiles import Profile
from garosu.search.answer import Answer
from garosu.search.options import QueryOptions
from garosu.store.archive import Archive
from garosu.store.events import CaptureInfo
from garosu.store.jobs import Job, Outcome
from garosu.store.requests import Edit, Question, Result


class Backend(Protocol):
    location: str

    def close(self) -> None: ...

    def recognize(self, photo: Picture, options: QueryOptions) -> Answer: ...

    def ask(self, question: Question[Result]) -> Result: ...

    def edit(self, edit: Edit[Result]) -> Result: ...

    def edit_site(self, edit: Edit[Result], on_progress: Progress) -> tuple[Result, list[CaptureInfo]]:
        """Also waits for the panoramas that see the change, and returns those that were extracted again."""
        ...

    def add(self, captures: Sequence[Capture], on_progress: Progress, wait: bool) -> list[Job]: ...

    def add_archive(self, archive: Archive, on_progress: Progress) -> list[Outcome]: ...

    def retry(self, job_ids: Iterable[int], on_progress: Progress) -> list[Job]: ...

    def correct_pose(self, id_or_name: str, pose: Pose) -> str:
        """Returns the capture's id."""
        ...

    def reindex(self, profile: Profile, tables: bytes, on_progress: Progress) -> None: ...

    def exporting(self, archive: Path) -> AbstractContextManager[object]:
        """Holds writers back, where that can be done."""
        ...
