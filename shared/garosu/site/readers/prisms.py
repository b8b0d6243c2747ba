"""How an outline, its heights and its parts stack up."""

import shapely

from garosu.site.readers.contents import Feature
from garosu.site.readers.fields import LEVEL_HEIGHT_M, Fields
from garosu.site.readers.outlines import valid_area
from garosu.site.solids import Outline, Prism

_FULL_COVER = 0.9
"""Parts that cover this share of an outline are taken to be the whole building."""
_SLIVER_DEG = 3e-6
"""About 30 cm: what parts leave uncovered is a slip of the mapper's hand if it is under twice this wide."""


def prisms_of(
    footprint: Outline, feature: Feature, fields: Fields, ground_m: float, default_height_m: float
) -> tuple[list[Prism], bool]:
    """The prisms, and whether any of them took the default height."""
    height_m = fields.height_m(feature.fields)
    parts = [part for part in feature.parts if not fields.hides_nothing(part.fields)]
    pieces = [
        (part.outline, fields.clearance_m(part.fields), fields.height_m(part.fields) or height_m)
        for part in parts
    ]
    rest = _left_by(pieces, footprint) if pieces else footprint
    if rest is not None:
        pieces.append((rest, fields.clearance_m(feature.fields), height_m))

    prisms = []
    for outline, clearance_m, top_m in pieces:
        top_m = top_m or default_height_m
        if top_m <= clearance_m:
            top_m = clearance_m + LEVEL_HEIGHT_M
        prisms.append(Prism(outline, ground_m + clearance_m, ground_m + top_m))
    return prisms, any(top_m is None for _, _, top_m in pieces)


def _left_by(
    pieces: list[tuple[shapely.Geometry, float, float | None]], outline: shapely.Geometry
) -> shapely.Geometry | None:
    """By OpenStreetMap's rule parts replace the outline, but mappers often draw only a tower or a dome."""
    grounded = [piece for piece, clearance_m, _ in pieces if not clearance_m]
    covered = shapely.union_all([piece for piece, _, _ in pieces]).intersection(outline)
    if grounded and covered.area >= _FULL_COVER * outline.area:
        return None
    rest = outline.difference(shapely.union_all(grounded))
    rest = rest.buffer(-_SLIVER_DEG, join_style="mitre").buffer(_SLIVER_DEG, join_style="mitre")
    return None if rest.is_empty else valid_area(rest)
