"""What a file says, in terms that every format shares."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

import shapely

from garosu.arrays import F64

Face = list[F64]
"""A flat polygon in space: its outer ring and then its holes, each (N, 3)."""

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\xa0\ud800-\udfff]+")
"""Control characters, no-break spaces, and the lone surrogates that JSON can spell but UTF-8 cannot."""


class BadFile(Exception):
    """Why a whole file cannot be used. `read_site` adds the file's name."""


class BadFeature(Exception):
    """Why one feature cannot be used."""


@dataclass(slots=True)
class Feature:
    """A building or a piece of one, with an outline or with faces."""

    label: str
    """Where a person finds it in the file."""
    fields: dict[str, str]
    id: str | None = None
    """The format's own id, where it has such a thing."""
    outline: shapely.Geometry | None = None
    faces: list[Face] = field(default_factory=list)
    is_plan: bool = False
    """The faces only trace the footprint, as at level of detail 0."""
    parts: list["Feature"] = field(default_factory=list)
    """Outlines within this one that have heights of their own. They are not reprojected."""


class Axes(Enum):
    """The order of a file's coordinates, where its CRS puts north first."""

    EAST_FIRST = auto()
    USUALLY_EAST_FIRST = auto()
    USUALLY_AS_IN_CRS = auto()


@dataclass(slots=True)
class Contents:
    crs_names: list[str] = field(default_factory=list)
    axes: Axes = Axes.EAST_FIRST
    features: list[Feature] = field(default_factory=list)
    field_names: set[str] = field(default_factory=set)
    """Fields that the file declares, whether or not any feature fills them."""
    skipped: list[str] = field(default_factory=list)

    def all_field_names(self) -> set[str]:
        filled = (piece.fields for feature in self.features for piece in (feature, *feature.parts))
        return self.field_names.union(*filled)

    @contextmanager
    def skipping(self, label: str) -> Iterator[None]:
        """Report a feature that turns out to be unusable, and go on to the next."""
        try:
            yield
        except BadFeature as error:
            self.skipped.append(f"{label}: {error}")
        except MALFORMED as error:
            self.skipped.append(f"{label}: is malformed ({error!r:.120})")


MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    shapely.errors.ShapelyError,
)
"""What walking a parsed document raises when the document has the wrong structure."""


def text_fields(values: Mapping[str, object]) -> dict[str, str]:
    """Scalars as text that is the same whichever format held them. Blanks and nested values are left out."""
    return {as_text(name): text for name, value in values.items() if (text := as_text(value))}


def as_text(value: object) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", _UNPRINTABLE.sub(" ", value)).strip()
    if isinstance(value, float) and math.isfinite(value):
        return str(int(value)) if value.is_integer() else repr(value)
    return str(value).lower() if isinstance(value, int) else ""
