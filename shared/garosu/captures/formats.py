"""Image files: which are accepted, and Pillow's failures turned into errors that name the cause."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BytesIO
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any

from PIL.ImageFile import ImageFile

from garosu.errors import InputError

MAX_PIXELS = 250_000_000
MAX_IMAGE_BYTES = 1_000_000_000
IMAGE_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "jpg jpeg jpe jfif mpo png webp heic heif hif avif tif tiff bmp gif".split()  # noqa: SIM905
)

# Name, signature, and reader. Readers are called directly, because Image.open refuses a 200-megapixel photo
# unless its limit is raised for the whole process. Each is imported when a file first needs it.
_FORMATS = (
    ("JPEG", rb"\xff\xd8\xff", "PIL.JpegImagePlugin", "JpegImageFile"),
    ("PNG", rb"\x89PNG", "PIL.PngImagePlugin", "PngImageFile"),
    ("WebP", rb"RIFF....WEBP", "PIL.WebPImagePlugin", "WebPImageFile"),
    ("AVIF", rb"....ftyp(....){0,6}avi[fs]", "PIL.AvifImagePlugin", "AvifImageFile"),
    ("HEIC", rb"....ftyp(hei.|hev.|mif1|msf1)", "pillow_heif", "HeifImageFile"),
    ("TIFF", rb"II[*+]\0|MM\0[*+]", "PIL.TiffImagePlugin", "TiffImageFile"),
    ("BMP", rb"BM", "PIL.BmpImagePlugin", "BmpImageFile"),
    ("GIF", rb"GIF8[79]a", "PIL.GifImagePlugin", "GifImageFile"),
)
_SIGNATURE_BYTES = 64
_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\."), 0)


def check_file(path: Path, max_bytes: int) -> None:
    """Raise unless this is an ordinary file within the limit. OSError is left to `reading`."""
    status = path.stat()
    if not S_ISREG(status.st_mode):
        raise InputError(path, "is a folder, not a file" if S_ISDIR(status.st_mode) else "is not a file")
    check_length(path, status.st_size, max_bytes)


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


def read_image_file(path: Path) -> bytes:
    with reading(path):
        check_file(path, MAX_IMAGE_BYTES)
        with path.open("rb", buffering=0) as file:
            _identify(file.read(_SIGNATURE_BYTES), str(path))  # before reading all of a video
            file.seek(0)
            return file.read()


@contextmanager
def opened(data: bytes, name: str) -> Iterator[ImageFile]:
    """A fresh Pillow image, not yet decoded. Whatever goes wrong with it in the block is an InputError."""
    check_length(name, len(data), MAX_IMAGE_BYTES)
    kind, module, reader = _identify(data, name)
    open_image = getattr(import_module(module), reader)
    try:
        with _pillow_silenced():
            image = open_image(BytesIO(data))
            if image.width * image.height > MAX_PIXELS:
                raise InputError(
                    name, f"the image has {image.width} x {image.height} pixels; the limit is {MAX_PIXELS:,}"
                )
            yield image
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the decoders share no class of error
        raise InputError(name, f"the {kind} file is truncated or damaged ({str(error).strip()})") from error


def _identify(data: bytes, name: str) -> tuple[str, str, str]:
    for kind, signature, module, reader in _FORMATS:
        if re.match(signature, data, re.DOTALL):
            return kind, module, reader
    raise InputError(name, f"not an image in a known format ({', '.join(row[0] for row in _FORMATS)})")


@contextmanager
def _pillow_silenced() -> Iterator[None]:
    # warnings.catch_warnings swaps the whole list, so threads that overlap would restore each other's copies.
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_PILLOW)
    try:
        yield
    finally:
        if _IGNORE_PILLOW in filters:
            filters.remove(_IGNORE_PILLOW)
