"""Files that appear whole or not at all, even through a crash."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from garosu.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends without an error."""
    unfinished = path.parent / f".{path.name[:40]}.{uuid.uuid4().hex[:8]}.part"
    try:
        make_folder(path.parent)
        file = unfinished.open("wb")
        try:
            with file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)
        _sync_folder(path.parent)
    except OSError as error:
        raise InputError(path, f"cannot be written: {error.strerror}") from error


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def make_folder(folder: Path) -> None:
    """A synced file is still lost in a power cut if the entry of its new folder is not synced too."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
