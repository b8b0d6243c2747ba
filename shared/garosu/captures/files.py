"""Opening a user's file, with an error that says why when it cannot be."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import BinaryIO

from garosu.errors import InputError


@contextmanager
def open_file(path: Path, max_bytes: int) -> Iterator[BinaryIO]:
    with reading(path):
        status = path.stat()
        if not S_ISREG(status.st_mode):
            raise InputError(path, "is a folder, not a file" if S_ISDIR(status.st_mode) else "is not a file")
        check_length(path, status.st_size, max_bytes)
        with path.open("rb") as file:
            yield file


def check_length(name: object, length: int, max_bytes: int) -> None:
    if length == 0:
        raise InputError(name, "the file is empty")
    if length > max_bytes:
        raise InputError(name, f"the file has {length:,} bytes; the limit is {max_bytes:,}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report the system's refusals as InputError."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(path, "no such file or folder") from None
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
