"""OpenStreetMap XML and PBF, with the Simple 3D Buildings tags.

Osmium's area builder needs a sorted file with positive ids, which Overpass and JOSM do not write.
So relations, ways and nodes are read in a pass each, and GEOS joins the rings.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import osmium
import shapely

from garosu.site.options import SiteOptions
from garosu.site.readers.contents import BadFeature, BadFile, Contents, Feature, text_fields
from garosu.site.readers.outlines import checked_area
from garosu.site.readers.placement import WGS84


@dataclass(slots=True)
class _Map:
    """The buildings and parts of a file, and what they are drawn with. Keys are such as w123 and r45."""

    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    rings_of_relation: dict[str, list[str]] = field(default_factory=dict)
    nodes_of_way: dict[str, list[int]] = field(default_factory=dict)
    places: dict[int, tuple[float, float]] = field(default_factory=dict)
    outline_of_part: dict[str, str] = field(default_factory=dict)


def read(path: Path, options: SiteOptions) -> Contents:
    if options.crs:
        raise BadFile("OpenStreetMap is always in WGS84; leave out --crs")
    try:
        osm = _load(path)
    except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
        raise BadFile(f"is cut short, damaged, or not OpenStreetMap ({error})") from error
    contents = Contents([WGS84])
    parts = []
    for key, tags in sorted(osm.tags.items()):
        with contents.skipping(key):
            feature = Feature(key, tags, key, _outline(key, osm))
            if _says(tags, "building"):
                contents.features.append(feature)
            else:
                feature.outline = checked_area(feature.outline)
                parts.append(feature)
    _attach(parts, contents, osm.outline_of_part)
    return contents


def _says(tags: Any, key: str) -> bool:
    return tags.get(key, "no") != "no"


def _is_wanted(tags: Any) -> bool:
    return _says(tags, "building") or _says(tags, "building:part")


def _entities(path: Path, kind: Any) -> Iterator[Any]:
    form = next((form for form in ("pbf", "osm.gz", "osm.bz2") if path.name.lower().endswith(form)), "osm")
    return iter(osmium.FileProcessor(osmium.io.File(str(path), form), kind))


def _load(path: Path) -> _Map:
    osm = _Map()
    inherited = _load_relations(path, osm)
    members = {way for ways in osm.rings_of_relation.values() for way in ways}
    for way in _entities(path, osmium.osm.WAY):
        key = f"w{way.id}"
        if _is_wanted(way.tags) or key in inherited:
            osm.tags.setdefault(key, {}).update(text_fields(dict(way.tags)))
        elif key not in members:
            continue
        nodes = list(way.nodes)
        osm.nodes_of_way[key] = [node.ref for node in nodes]
        if nodes and nodes[0].location.valid():  # Overpass's "out geom" puts positions in the ways.
            osm.places.update((node.ref, (node.lon, node.lat)) for node in nodes if node.location.valid())
    for key in inherited.keys() & osm.tags.keys():
        osm.tags[key] = inherited[key] | osm.tags[key]

    wanted = {node for nodes in osm.nodes_of_way.values() for node in nodes}
    for node in _entities(path, osmium.osm.NODE):
        if node.id in wanted and (place := node.location).valid():
            osm.places[node.id] = (place.lon, place.lat)
    return osm


def _load_relations(path: Path, osm: _Map) -> dict[str, dict[str, str]]:
    """Returns the tags that relations of type building hand to their outlines."""
    inherited = {}
    for relation in _entities(path, osmium.osm.RELATION):
        kind = relation.tags.get("type")
        if kind != "building" and not _is_wanted(relation.tags):
            continue
        tags = text_fields({name: value for name, value in relation.tags if name != "type"})
        members = [(f"{member.type}{member.ref}", member.role) for member in relation.members]
        if kind != "building":
            osm.tags[f"r{relation.id}"] = tags
            osm.rings_of_relation[f"r{relation.id}"] = [
                key for key, role in members if key[0] == "w" and role in ("outer", "inner", "")
            ]
        elif outline := next((key for key, role in members if role == "outline"), None):
            inherited[outline] = {"building": "yes"} | tags
            osm.outline_of_part |= {key: outline for key, role in members if role == "part"}
    return inherited


def _outline(key: str, osm: _Map) -> shapely.Geometry:
    try:
        ways = [osm.nodes_of_way[way] for way in osm.rings_of_relation.get(key, [key])]
        lines = [[osm.places[node] for node in nodes] for nodes in ways]
    except KeyError:
        raise BadFeature("some of its nodes or ways are not in the file") from None
    if key[0] == "w":
        if len(lines[0]) < 4 or lines[0][0] != lines[0][-1]:
            raise BadFeature("is not a closed way")
        return shapely.polygons(lines[0])
    edges = shapely.MultiLineString(lines)
    if not edges.boundary.is_empty:
        raise BadFeature("its ways do not close into rings")
    return shapely.build_area(shapely.node(edges))


def _attach(parts: list[Feature], contents: Contents, outline_of_part: dict[str, str]) -> None:
    """To the building that a relation names, else to the smallest that holds most of the part."""
    buildings = contents.features
    by_key = {building.id: building for building in buildings}
    tree = shapely.STRtree([building.outline for building in buildings])
    for part in parts:
        with contents.skipping(part.label):
            area: Any = part.outline
            holders = [
                (outline.area, row)
                for row in tree.query(area)
                if (outline := shapely.make_valid(buildings[row].outline)).intersection(area).area
                > area.area / 2
            ]
            building = by_key.get(outline_of_part.get(part.label))
            if not (building or holders):
                raise BadFeature("is a part that lies in no building")
            (building or buildings[min(holders)[1]]).parts.append(part)
