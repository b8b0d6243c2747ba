"""Image files: which are accepted, and Pillow's failures turned into errors that name the cause."""

import re
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from PIL.ImageFile import ImageFile

from garosu.captures.files import open_file
from garosu.errors import InputError

MAX_PIXELS = 250_000_000
MAX_IMAGE_BYTES = 1_000_000_000
IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".webp", ".heic", ".heif", ".hif",
     ".avif", ".tif", ".tiff", ".bmp", ".gif")
)  # fmt: skip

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
_MAX_BOXES = 32
_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\."), 0)


def read_image_file(path: Path) -> bytes:
    with open_file(path, MAX_IMAGE_BYTES) as file:
        _identify(file, str(path))  # before reading all of a video
        return file.read()


@contextmanager
def opened(file: BinaryIO, name: str) -> Iterator[ImageFile]:
    """A Pillow image, not yet decoded. Whatever goes wrong with it in the block is an InputError."""
    kind, module, reader = _identify(file, name)
    open_image = getattr(import_module(module), reader)
    try:
        with _pillow_silenced():
            if kind == "HEIC":
                _check_boxes_are_whole(file)
            image = _open_avif(open_image, file) if kind == "AVIF" else open_image(file)
            if image.width * image.height > MAX_PIXELS:
                raise InputError(
                    name, f"the image has {image.width} x {image.height} pixels; the limit is {MAX_PIXELS:,}"
                )
            yield image
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the decoders share no class of error
        raise InputError(name, f"the {kind} file is truncated or damaged ({str(error).strip()})") from error


def _check_boxes_are_whole(file: BinaryIO) -> None:
    """Phones store HEIC in tiles, and libheif paints over missing ones without a word."""
    length, start = file.seek(0, SEEK_END), 0
    for _ in range(_MAX_BOXES):
        file.seek(min(start, length))
        size, kind, long_size = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        start += long_size if size == 1 else size
        if kind == b"mdat" and start > length:
            raise EOFError(f"{start - length:,} bytes are missing")
        if size == 0:
            break
    file.seek(0)


def _open_avif(open_image: Callable[[BinaryIO], ImageFile], file: BinaryIO) -> ImageFile:
    try:
        return open_image(file)
    except Exception:  # libavif gives up on broken EXIF, but skips an item of a type that it does not know
        file.seek(0)
        return open_image(BytesIO(file.read().replace(b"Exif", b"skip", 1)))


def _identify(file: BinaryIO, name: str) -> tuple[str, str, str]:
    start = file.read(_SIGNATURE_BYTES)
    file.seek(0)
    for kind, signature, module, reader in _FORMATS:
        if re.match(signature, start, re.DOTALL):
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
