"""The frozen tables that `garosu train` fits."""

import io
import zipfile
from dataclasses import dataclass, fields
from importlib import resources
from pathlib import Path

import numpy as np

from garosu.arrays import F32
from garosu.captures.files import open_file
from garosu.errors import InputError
from garosu.features.descriptor import CENTRES_EACH, LEARNED_SHAPE, VLAD_CENTRES, VOCABULARIES

WORDS_PER_HALF = 128
TOKEN_WIDTH = 384
CLASS_BITS = (LEARNED_SHAPE[0] - VLAD_CENTRES) * TOKEN_WIDTH
_MAX_BYTES = 20_000_000

_SHAPES = {
    "sift_mean": (128,),
    "sift_projection": (128, 128),
    "tertiles": (2, 128),
    "half_words": (2, WORDS_PER_HALF, 64),
    "token_centres": (VOCABULARIES, CENTRES_EACH, TOKEN_WIDTH),
    "token_projection": (TOKEN_WIDTH, TOKEN_WIDTH),
    "class_mean": (TOKEN_WIDTH,),
    "class_projection": (TOKEN_WIDTH, CLASS_BITS),
}


@dataclass(frozen=True, slots=True, eq=False)
class Tables:
    sift_mean: F32
    sift_projection: F32
    """Shrinks the directions in which two sightings of one point differ."""
    tertiles: F32
    half_words: F32
    """Centres for each half of a projected descriptor. A visual word is a pair of them."""
    token_centres: F32
    token_projection: F32
    class_mean: F32
    class_projection: F32

    def to_bytes(self) -> bytes:
        """A NumPy archive in half precision. The same tables always give the same bytes."""
        file = io.BytesIO()
        np.savez_compressed(file, **{f.name: getattr(self, f.name).astype(np.float16) for f in fields(self)})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, name: object = "tables") -> "Tables":
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                    raise ValueError("too large")
            with np.load(io.BytesIO(content)) as stored:
                arrays = {key: np.ascontiguousarray(stored[key], np.float32) for key in _SHAPES}
            for key, array in arrays.items():
                if array.shape != _SHAPES[key] or not np.isfinite(array).all():
                    raise ValueError(f"{key} is malformed")
        except (ValueError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(name, f"is not a file of tables from `garosu train` ({error})") from error
        return cls(**arrays)


def read_tables(path: Path | str | None) -> bytes:
    """A file of tables, checked; or the shipped one."""
    if path is None:
        return (resources.files(__package__) / "tables.npz").read_bytes()
    with open_file(Path(path), _MAX_BYTES) as file:
        content = file.read()
    Tables.from_bytes(content, path)
    return content
