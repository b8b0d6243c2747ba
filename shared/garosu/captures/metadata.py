"""Where, when and which way an image was taken, from its EXIF and its GPano (Photo Sphere) XMP."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BytesIO
from typing import Any, TypeVar

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from garosu.geo import Position

_T = TypeVar("_T")
_Tags = Mapping[Any, Any]

# A property is an attribute or an element. A pattern reads both, even from a packet that is not valid XML.
_GPANO_PROPERTY = re.compile(rb"""GPano:(\w{1,40})\s*(?:=\s*["']|>)\s*([^<"'\s]+)""")
_EXIF_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d:\d\d:\d\d)")


@dataclass(frozen=True, slots=True)
class Metadata:
    """None stands for absent, broken, or a placeholder. Angles follow `Pose`, as GPano's own do."""

    position: Position | None = None
    heading_deg: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    captured_at: datetime | None = None
    crop: tuple[float, float, float, float] | None = None
    """Left, top, width and height of a partial sphere, as fractions of the full one."""
    focal_35mm: float | None = None
    """The focal length that gives the same diagonal angle on 35 mm film."""


def read_metadata(image: Image.Image) -> Metadata:
    """Each field is read apart, so that one broken tag costs no other."""
    main: _Tags = _or_none(lambda: read_exif(image)) or {}
    gps = _or_none(lambda: read_exif(image).get_ifd(IFD.GPSInfo)) or {}
    photo = _or_none(lambda: read_exif(image).get_ifd(IFD.Exif)) or {}
    gpano = _or_none(lambda: _read_gpano(image)) or {}
    return Metadata(
        position=_or_none(lambda: _position(gps)),
        heading_deg=_heading_deg(gps, gpano, make=_or_none(lambda: _text(main[Base.Make])) or ""),
        pitch_deg=_angle_deg(gpano.get("PosePitchDegrees"), limit=90),
        roll_deg=_angle_deg(gpano.get("PoseRollDegrees"), limit=360),
        captured_at=_captured_at(photo, gps, gpano),
        crop=_or_none(lambda: _crop(gpano)),
        focal_35mm=_or_none(lambda: _focal_35mm(photo)),
    )


def is_tagged_equirectangular(image: Image.Image) -> bool:
    return _or_none(lambda: _read_gpano(image)["ProjectionType"].lower()) == "equirectangular"


def read_exif(image: Image.Image) -> Image.Exif:
    file = getattr(image, "fp", None)
    if image.format == "PNG" and isinstance(file, BytesIO) and b"eXIf" not in file.getvalue():
        return Image.Image.getexif(image)  # PNG's own method decodes every pixel in search of that chunk
    return image.getexif()


def _or_none(read: Callable[[], _T]) -> _T | None:
    try:
        return read()
    except Exception:  # a tag can be missing, or hold a value of any type
        return None


def _read_gpano(image: Image.Image) -> dict[str, str]:
    properties = _GPANO_PROPERTY.findall(image.info.get("xmp", b""))
    return {name.decode(): _text(value) for name, value in properties}


def _text(value: object) -> str:
    return (value.decode("ascii", "replace") if isinstance(value, bytes) else str(value)).strip("\0 ")


def _position(gps: _Tags) -> Position | None:
    lat = _degrees(gps[GPS.GPSLatitude], gps.get(GPS.GPSLatitudeRef))
    lon = _degrees(gps[GPS.GPSLongitude], gps.get(GPS.GPSLongitudeRef))
    return Position(lat, lon) if lat or lon else None


def _degrees(value: Any, hemisphere: object) -> float:
    """0/0 reads as NaN: harmless in minutes or seconds, but in degrees `Position` refuses it."""
    whole, *parts = map(float, value if isinstance(value, tuple) else (value,))
    degrees = abs(whole) + sum(
        part / 60**place for place, part in enumerate(parts, 1) if not math.isnan(part)
    )
    return -degrees if whole < 0 or _text(hemisphere).upper().startswith(("S", "W")) else degrees


def _angle_deg(value: Any, limit: float) -> float | None:
    angle = _or_none(lambda: float(value))
    return angle if angle is not None and abs(angle) <= limit else None


def _focal_35mm(photo: _Tags) -> float | None:
    """0 stands for unknown."""
    focal_mm = float(photo[Base.FocalLengthIn35mmFilm])
    return focal_mm if 5 <= focal_mm <= 3000 else None


def _heading_deg(gps: _Tags, gpano: _Tags, make: str) -> float | None:
    """GPano's is preferred: it is defined for the centre column, and from true north.

    A magnetic GPSImgDirection is taken as it stands: in most cities the declination is smaller than the
    compass's own error, and a heading offset corrects the rest.
    """
    is_gopro = "gopro" in f"{make} {gpano.get('CaptureSoftware')} {gpano.get('StitchingSoftware')}".lower()
    for value in (gpano.get("PoseHeadingDegrees"), gps.get(GPS.GPSImgDirection)):
        heading = _angle_deg(value, limit=360)
        if heading is not None and not (is_gopro and heading == 0):  # it writes 0 whichever way it faces
            return heading % 360
    return None


def _captured_at(photo: _Tags, gps: _Tags, gpano: _Tags) -> datetime | None:
    """A time whose zone is known comes first; the camera's bare clock is read as UTC."""
    clock = photo.get(Base.DateTimeOriginal) or photo.get(Base.DateTimeDigitized)
    return (
        _or_none(lambda: _exif_time(clock, _text(photo[Base.OffsetTimeOriginal])))
        or _or_none(lambda: _gps_time(gps))
        or _or_none(lambda: _exif_time(clock, "Z"))
        or _or_none(lambda: _aware(datetime.fromisoformat(gpano["FirstPhotoDate"])))
    )


def _exif_time(clock: object, offset: str) -> datetime | None:
    found = _EXIF_TIME.match(_text(clock))
    return _aware(datetime.fromisoformat(found.expand(r"\1-\2-\3T\4") + offset)) if found else None


def _gps_time(gps: _Tags) -> datetime | None:
    clock = ":".join(f"{int(part):02}" for part in gps[GPS.GPSTimeStamp])
    time = _exif_time(f"{_text(gps[GPS.GPSDateStamp])} {clock}", "Z")
    return time if time and time.year > 1980 else None  # receivers with no fix write an epoch


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _crop(gpano: _Tags) -> tuple[float, float, float, float] | None:
    """Fractions stay true when an image is resized and its tags are not."""
    full_width = float(gpano["FullPanoWidthPixels"])
    full_height = float(gpano.get("FullPanoHeightPixels", full_width / 2))
    width = float(gpano["CroppedAreaImageWidthPixels"]) / full_width
    height = float(gpano["CroppedAreaImageHeightPixels"]) / full_height
    left = float(gpano.get("CroppedAreaLeftPixels", 0)) / full_width % 1
    top = float(gpano["CroppedAreaTopPixels"]) / full_height
    fits = left >= 0 and 0 < width <= 1 and 0 <= top < top + height <= 1.001  # writers round to pixels
    return (left, top, width, height) if fits and (width, height) != (1, 1) else None
