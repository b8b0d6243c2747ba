"""An operator's uploads as files, for the readers that need a path."""

import re
import shutil
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from types import TracebackType
from typing import Self

from fastapi import UploadFile

from garosu import InputError

_STEM = "upload"
_ENDING = re.compile(r"(\.osm)?\.[a-z0-9]{1,12}$")
_LONGEST_NAME = 200


def name_of(upload: UploadFile) -> str:
    """Without the folders that some clients send."""
    return PureWindowsPath(upload.filename or "").name[-_LONGEST_NAME:] or "image"


class Received:
    """A private folder. Only a file's ending is the client's choice, and errors give back its own name."""

    def __init__(self, main: UploadFile, *beside: UploadFile) -> None:
        self._folder = TemporaryDirectory(prefix="garosu-")
        self.name = name_of(main)
        self.path, *_ = (self._save(upload) for upload in (main, *beside))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._folder.cleanup()
        if isinstance(error, InputError):
            raise InputError(self._renamed(error.source), self._renamed(error.cause)) from None

    def _save(self, upload: UploadFile) -> Path:
        path = Path(self._folder.name, _STEM + ending_of(upload))
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
        return path

    def _renamed(self, text: str) -> str:
        own_stem = self.name[: len(self.name) - len(self.path.name.removeprefix(_STEM))]
        stored = rf"{re.escape(str(self.path.with_name(_STEM)))}|\b{_STEM}(?=\.\w)"
        return re.sub(stored, lambda _: own_stem, text)


def ending_of(upload: UploadFile) -> str:
    found = _ENDING.search(name_of(upload).lower())
    return found[0] if found else ""
