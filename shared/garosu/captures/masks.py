"""Which pixels of a photo show which building."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from garosu.arrays import I32, Bools
from garosu.captures.images import Picture, open_picture
from garosu.errors import InputError

MAX_IDS = 255
_ASPECT_TOLERANCE = 0.01
_COMPRESSION_NOISE = 32


def read_mask(
    source: Picture | Path | str | bytes, building_id: str | None, shape: tuple[int, int]
) -> dict[str, Bools]:
    """Each building's pixels at `shape`, the (H, W) of the upright photo. None of them is empty.

    Without `building_id`, the mask's values are the ids.
    """
    picture = (
        source
        if isinstance(source, Picture)
        else open_picture(source, "mask" if isinstance(source, bytes) else None)
    )
    _check_aspect(picture, shape)
    image = picture.original()
    if image.height > shape[0]:
        image = image.resize(shape[::-1], Image.Resampling.NEAREST)
    marked, ids = _interpret(image, _is_lossy(picture))
    if not marked.any():
        raise InputError(picture.name, "the mask marks no pixels")
    if building_id is None:
        regions = _by_id(ids, picture.name)
    elif ids is not None and building_id.isdecimal() and int(building_id) <= max(_white(image), ids.max()):
        regions = {building_id: marked & (ids == int(building_id))}
        if not regions[building_id].any():
            raise InputError(picture.name, f"the mask holds building ids, but not {building_id}")
    else:
        regions = {building_id: marked}
    return {
        name: cv2.resize(pixels.view(np.uint8), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
        for name, pixels in regions.items()
    }


def _check_aspect(mask: Picture, shape: tuple[int, int]) -> None:
    (mask_width, mask_height), (height, width) = mask.size, shape
    rounding = 0.5 / min(mask.size) + 0.5 / min(shape)
    if abs(np.log(mask_width * height / (mask_height * width))) > _ASPECT_TOLERANCE + rounding:
        raise InputError(
            mask.name,
            f"the mask's aspect ratio is {mask_width / mask_height:.2f} ({mask_width} x {mask_height}), "
            f"but the upright photo's is {width / height:.2f}",
        )


def _is_lossy(mask: Picture) -> bool:
    if mask.format == "WEBP":
        return b"VP8L" not in mask.data
    return mask.format in ("JPEG", "HEIF", "AVIF")


def _white(image: Image.Image) -> int:
    return 65535 if image.mode.startswith("I") else 255


def _interpret(image: Image.Image, lossy: bool) -> tuple[Bools, I32 | None]:
    """The marked pixels; and each pixel's id (0 for none), if this is an ID mask."""
    if image.mode.startswith("I") or image.mode == "F":
        values = np.rint(np.nan_to_num(np.asarray(image, np.float64))).clip(0, 2**31 - 1).astype(np.int32)
        opaque, is_gray = np.ones(values.shape, bool), True
    else:
        rgba = np.asarray(image.convert("RGBA"))
        opaque = rgba[..., 3] >= 128
        values = (rgba[..., :3].max(axis=2) * opaque).astype(np.int32)
        is_gray = np.array_equal(values, rgba[..., :3].min(axis=2) * opaque)

    if lossy:
        marked = values > max(values.max() // 2, _COMPRESSION_NOISE)
        return marked if opaque.all() else opaque, None
    if is_gray and values.max() == _white(image) and _only_edges_are_gray(values):
        is_painted = opaque.all() or np.isin(values, (0, values.max())).all()
        return values > values.max() // 2 if is_painted else opaque, None

    marked = values > 0 if opaque.all() else opaque
    if image.mode == "P":
        values, is_gray = np.asarray(image, np.int32) * opaque, True
        if marked.all() or not marked.any():  # no colour sets the background apart
            marked = values > 0
    return marked, values * marked if is_gray and values.max() > 1 else None


def _only_edges_are_gray(values: I32) -> bool:
    """Tells a white shape with a soft edge from an ID mask, whose grays fill areas."""
    padded = np.pad(values, 1, constant_values=-1)
    in_row = (values == padded[1:-1, :-2]) | (values == padded[1:-1, 2:])
    in_column = (values == padded[:-2, 1:-1]) | (values == padded[2:, 1:-1])
    gray = (values > 0) & (values < values.max())
    return bool(2 * (gray & in_row & in_column).sum() <= gray.sum())


def _by_id(ids: I32 | None, name: str) -> dict[str, Bools]:
    if ids is None:
        raise InputError(
            name,
            "the mask is black and white, in colour or lossy, so it names no building: give a building_id, "
            "or a lossless gray or palette image whose values are the ids",
        )
    present = np.unique(ids[ids > 0])
    if len(present) > MAX_IDS:
        raise InputError(name, f"the mask holds {len(present):,} building ids; the limit is {MAX_IDS}")
    return {str(value): ids == value for value in present}
