"""An image file as upright 8-bit pixels, at the size that the caller works in."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import ExifTags, Image

from garosu.arrays import U8
from garosu.captures.files import check_length
from garosu.captures.formats import MAX_IMAGE_BYTES, opened, read_image_file
from garosu.captures.metadata import Metadata, read_exif, read_metadata

Mode = Literal["L", "RGB"]
_UPRIGHT_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_UPRIGHT_BY_ORIENTATION[orientation] for orientation in (5, 6, 7, 8)}


@dataclass(frozen=True)
class Picture:
    """An image whose header has been read. Damage further on shows when pixels are asked for.

    Every call decodes afresh, so threads can share one.
    """

    name: str
    data: bytes = field(repr=False)
    size: tuple[int, int]
    """Width and height, upright."""
    format: str
    """As Pillow names it: "JPEG", "HEIF"..."""
    _turn: Image.Transpose | None = field(repr=False)

    @classmethod
    def unopened(cls, data: bytes) -> "Picture":
        """For one who passes the bytes on, and needs at most their metadata."""
        return cls("image", data, (0, 0), "", None)

    @cached_property
    def metadata(self) -> Metadata:
        with opened(BytesIO(self.data), self.name) as image:
            return read_metadata(image)

    def gray(self, longest_side: int) -> U8:
        """(H, W)."""
        return self._pixels("L", longest_side)

    def rgb(self, longest_side: int) -> U8:
        """(H, W, 3)."""
        return self._pixels("RGB", longest_side)

    def shape_at(self, longest_side: int) -> tuple[int, int]:
        """The (H, W) that `gray` and `rgb` give."""
        if longest_side < 1:
            raise ValueError(f"longest_side must be at least 1, not {longest_side}")
        width, height = (max(1, round(side * longest_side / max(self.size))) for side in self.size)
        return height, width

    def original(self) -> Image.Image:
        """Upright, at full size and in the file's own mode: for pixels that are labels, not light."""
        with opened(BytesIO(self.data), self.name) as image:
            image.load()
            return self._upright(image)

    def _pixels(self, mode: Mode, longest_side: int) -> U8:
        height, width = self.shape_at(longest_side)
        image = self._decoded(mode, longest_side)
        pixels = np.asarray(self._upright(image))
        method = cv2.INTER_CUBIC if longest_side > max(image.size) else cv2.INTER_LINEAR
        return np.asarray(cv2.resize(pixels, (width, height), interpolation=method), np.uint8)

    def _decoded(self, mode: Mode, longest_side: int) -> Image.Image:
        """As stored, and under twice as long as asked."""
        height, width = self.shape_at(longest_side)
        with opened(BytesIO(self.data), self.name) as stored:
            # JPEG can skip its colour, and decode straight to a half, a quarter or an eighth.
            # HEIC takes an embedded thumbnail, if one is large enough.
            stored.draft(mode, (height, width) if self._turn in _SIDEWAYS else (width, height))
            stored.load()
            return reduced(_opaque_8_bit(stored), mode, longest_side)

    def _upright(self, image: Image.Image) -> Image.Image:
        return image if self._turn is None else image.transpose(self._turn)


def open_picture(source: Path | str | bytes, name: str | None = None) -> Picture:
    """Open a file, or its bytes. `name` is what errors will call it: by default, its path."""
    if isinstance(source, bytes):
        data, name = source, name or "image"
        check_length(name, len(data), MAX_IMAGE_BYTES)
    else:
        data, name = read_image_file(Path(source)), name or str(source)
    with opened(BytesIO(data), name) as image:
        turn = _turn_to_upright(image)
        size = (image.height, image.width) if turn in _SIDEWAYS else image.size
        return Picture(name, data, size, str(image.format), turn)


def _turn_to_upright(image: Image.Image) -> Image.Transpose | None:
    if image.format != "TIFF":  # Pillow turns those itself
        with suppress(Exception):  # broken EXIF must not cost the picture
            return _UPRIGHT_BY_ORIENTATION.get(read_exif(image).get(ExifTags.Base.Orientation, 1))
    return None


def reduced(image: Image.Image, mode: Mode, longest_side: int) -> Image.Image:
    """Whole boxes and then a bilinear step of under 2 cost a fraction of INTER_AREA at the full ratio."""
    image = image if image.mode == mode else image.convert(mode)
    return image.reduce(factor) if (factor := max(image.size) // longest_side) > 1 else image


def _opaque_8_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("I", "F"):  # these have no natural white
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        image = Image.fromarray(cv2.normalize(values, values, 0, 255, cv2.NORM_MINMAX).astype(np.uint8))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    elif image.has_transparency_data:  # what lies under transparent pixels was never meant to be seen
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image
