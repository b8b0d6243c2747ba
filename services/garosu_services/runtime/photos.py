"""What a server takes as a query."""

from garosu.captures.images import Picture, open_picture
from garosu.errors import InputError

MAX_PHOTO_PIXELS = 64_000_000


def open_visitors_photo(content: bytes, name: str | None = None) -> Picture:
    """A small file can hold a vast image, and only a JPEG can be decoded at a fraction of its size."""
    photo = open_picture(content, name)
    width, height = photo.size
    if width * height > MAX_PHOTO_PIXELS and photo.format not in ("JPEG", "MPO"):
        cause = (
            f"the image has {width} x {height} pixels; unless it is a JPEG, the limit is {MAX_PHOTO_PIXELS:,}"
        )
        raise InputError(photo.name, cause)
    return photo
