"""Trained tables as one NumPy archive."""

import io
import zipfile
from importlib import resources
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from garosu.captures.files import open_file
from garosu.errors import InputError

MAX_TABLE_BYTES = 20_000_000


class TableFile:
    """The base of a dataclass of float arrays."""

    __slots__ = ()
    SHAPES: ClassVar[dict[str, tuple[int, ...]]]
    SHIPPED: ClassVar[str]
    COMMAND: ClassVar[str]

    def to_bytes(self) -> bytes:
        """In half precision. The same tables always give the same bytes."""
        file = io.BytesIO()
        np.savez_compressed(file, **{name: getattr(self, name).astype(np.float16) for name in self.SHAPES})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, name: object = "tables") -> Self:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_TABLE_BYTES:
                    raise ValueError("too large")
            with np.load(io.BytesIO(content)) as stored:
                arrays = {key: np.ascontiguousarray(stored[key], np.float32) for key in cls.SHAPES}
            for key, array in arrays.items():
                if array.shape != cls.SHAPES[key] or not np.isfinite(array).all():
                    raise ValueError(f"{key} is malformed")
        except (ValueError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(name, f"is not a file of tables from `{cls.COMMAND}` ({error})") from error
        return cls(**arrays)

    @classmethod
    def read(cls, path: Path | str | None = None) -> bytes:
        """A file of tables, checked; or the shipped one."""
        if path is None:
            return (resources.files(__package__) / cls.SHIPPED).read_bytes()
        with open_file(Path(path), MAX_TABLE_BYTES) as file:
            content = file.read()
        cls.from_bytes(content, path)
        return content
