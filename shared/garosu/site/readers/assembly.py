"""A file's features made into buildings."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from garosu.site.building import Building
from garosu.site.options import SiteOptions
from garosu.site.readers import outlines
from garosu.site.readers.contents import BadFeature, BadFile, Contents, Feature
from garosu.site.readers.fields import Fields
from garosu.site.readers.ids import ids_from_position, stated_ids
from garosu.site.readers.meshes import Mesh, mesh_of, weld
from garosu.site.readers.placement import Placement, find_placement
from garosu.site.readers.prisms import prisms_of
from garosu.site.site_file import SiteFile
from garosu.site.solids import Massing, Outline, Prism, extrude_all

_FLAT_M = 0.01


@dataclass(slots=True)
class _Piece:
    """A feature placed on the earth. Pieces that share an id are one building."""

    id: str | None
    fields: dict[str, str]
    footprint: Outline
    mesh: Mesh | None = None
    prisms: list[Prism] = field(default_factory=list)
    has_elevation: bool = False
    took_default_height: bool = False


def assemble(name: str, contents: Contents, options: SiteOptions) -> SiteFile:
    if not contents.features:
        raise _no_buildings(contents)
    placement = find_placement(contents, options)
    names = contents.all_field_names()
    fields = Fields(names, options, placement.metres_per_height_unit)
    ids = stated_ids(contents.features, names, options.id_field)
    groups = _group(_pieces(contents, ids, placement, fields, options), contents)
    if not groups:
        raise _no_buildings(contents)

    buildings = _buildings(groups, fields)
    return SiteFile(
        name=name,
        buildings=sorted(buildings, key=lambda building: building.id),
        crs=placement.name,
        defaulted_heights=sum(any(piece.took_default_height for piece in group) for group in groups.values()),
        derived_ids=sum(all(piece.id is None for piece in group) for group in groups.values()),
        hiding_nothing=sum(not len(building.triangles) for building in buildings),
        skipped=contents.skipped,
    )


def _no_buildings(contents: Contents) -> BadFile:
    if not contents.skipped:
        return BadFile("holds no buildings")
    return BadFile(
        f"holds no usable buildings; skipped {len(contents.skipped)}, such as {contents.skipped[0]}"
    )


def _pieces(
    contents: Contents, ids: list[str | None], placement: Placement, fields: Fields, options: SiteOptions
) -> list[_Piece]:
    drawn = np.array([feature.outline for feature in contents.features], dtype=object)
    placed, faults = outlines.place(drawn, placement)
    pieces = []
    for row, (feature, building_id) in enumerate(zip(contents.features, ids, strict=True)):
        with contents.skipping(feature.label):
            if row in faults and not feature.faces:
                raise BadFeature(faults[row])
            mesh = mesh_of(feature.faces, placement) if feature.faces else None
            piece = _Piece(building_id, feature.fields, mesh.footprint if mesh else placed[row])
            if not fields.hides_nothing(feature.fields):
                _stand_up(piece, feature, mesh, fields, options)
            pieces.append(piece)
    return pieces


def _stand_up(
    piece: _Piece, feature: Feature, mesh: Mesh | None, fields: Fields, options: SiteOptions
) -> None:
    if mesh and not feature.is_plan:
        if mesh.height_m < _FLAT_M:
            raise BadFeature("is flat")
        piece.mesh, piece.has_elevation = mesh, True
        return
    ground_m = fields.ground_m(feature.fields)
    piece.has_elevation = ground_m is not None
    piece.prisms, piece.took_default_height = prisms_of(
        piece.footprint, feature, fields, ground_m or 0.0, options.default_height_m
    )


def _group(pieces: list[_Piece], contents: Contents) -> dict[str, list[_Piece]]:
    """By id. The largest piece comes first, whatever the order of the file."""
    unnamed = np.array([piece.footprint for piece in pieces if piece.id is None], dtype=object)
    derived = iter(ids_from_position(unnamed))
    groups = defaultdict(list)
    for piece in pieces:
        groups[piece.id or next(derived)].append(piece)

    usable = {}
    for building_id, group in groups.items():
        if len(group) == 1:
            usable[building_id] = group
            continue
        with contents.skipping(f"the {len(group)} features with id {building_id}"):
            outlines.check_width(shapely.total_bounds([piece.footprint for piece in group]))
            if len({piece.has_elevation for piece in group if piece.prisms or piece.mesh}) > 1:
                raise BadFeature("only some have an elevation")
            group.sort(key=lambda piece: (-piece.footprint.area, piece.footprint.wkb, str(piece.fields)))
            usable[building_id] = group
    return usable


def _buildings(groups: dict[str, list[_Piece]], fields: Fields) -> list[Building]:
    massings = [_massing(building_id, group, fields) for building_id, group in groups.items()]
    buildings = extrude_all(massings)
    for row, group in enumerate(groups.values()):
        if meshes := [piece.mesh for piece in group if piece.mesh]:
            vertices, triangles = weld(meshes, buildings[row].origin)
            buildings[row] = replace(buildings[row], vertices=vertices, triangles=triangles)
    return buildings


def _massing(building_id: str, group: list[_Piece], fields: Fields) -> Massing:
    footprints = [piece.footprint for piece in group]
    return Massing(
        id=building_id,
        footprint=footprints[0] if len(group) == 1 else shapely.normalize(shapely.union_all(footprints)),
        prisms=[prism for piece in group for prism in piece.prisms],
        has_elevation=any(piece.has_elevation for piece in group),
        attributes=fields.attributes(
            {name: text for piece in group[::-1] for name, text in piece.fields.items()}
        ),
    )
