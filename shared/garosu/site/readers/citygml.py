"""CityGML 1.0 to 3.0. Elements are matched by local name, since only their namespaces differ."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element

from garosu.arrays import F64
from garosu.site.options import SiteOptions
from garosu.site.readers.contents import Axes, BadFeature, BadFile, Contents, Face, text_fields
from garosu.site.readers.detail import Levels, finest

_HREF = "{http://www.w3.org/1999/xlink}href"
_GML_IDS = ("{http://www.opengis.net/gml}id", "{http://www.opengis.net/gml/3.2}id")
_GEOMETRY = re.compile(r"lod(\d)(?:Solid|MultiSurface|FootPrint|RoofEdge)")
_POLYGONS = {"Polygon", "PolygonPatch", "Triangle", "Rectangle"}
_PARTS = {"consistsOfBuildingPart", "buildingPart"}
_BOUNDARIES = {"boundedBy", "boundary"}
_NOT_FIELDS = {*_PARTS, *_BOUNDARIES, "appearance", "externalReference", "multiPoint"}
_NESTED_OBJECTS = re.compile(r"lod\d.*|.*(Installation|Room|Furniture|Subdivision|ConstructiveElement)")


def read(path: Path, options: SiteOptions) -> Contents:
    root = _parse(path)
    by_id = {key: element for element in root.iter(etree.Element) if (key := _gml_id(element))}
    crs_names = list(dict.fromkeys(filter(None, map(str, root.xpath("//@srsName", smart_strings=False)))))
    contents = Contents(crs_names, Axes.USUALLY_AS_IN_CRS)
    for building in root.iter("{*}Building"):
        label = _gml_id(building) or f"the building at line {building.sourceline}"
        with contents.skipping(label):
            parts = [_levels(part, by_id) for part in _parts(building, by_id)]
            own = _levels(building, by_id)
            contents.features.append(finest(label, _gml_id(building), _fields(building), own, parts))
    return contents


def _parse(path: Path) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        remove_blank_text=True,
    )
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise BadFile(f"is cut short, or is not well-formed XML ({error.msg})") from error
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
        raise BadFile("declares XML entities, which are never expanded")
    if _name(root) not in ("CityModel", "FeatureCollection", "Building"):
        raise BadFile(f"is not CityGML: its root element is {_name(root)}")
    return root


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _gml_id(element: Element) -> str | None:
    return element.get(_GML_IDS[0]) or element.get(_GML_IDS[1])


def _children(element: Element, by_id: dict[str, Element]) -> list[Element]:
    """What an element holds, or what it links to within the file."""
    if len(element) or (link := element.get(_HREF)) is None:
        return list(element)
    if (target := by_id.get(link.removeprefix("#"))) is None:
        raise BadFeature(f"links to {link:.80}, which is not in the file")
    return [target]


def _parts(building: Element, by_id: dict[str, Element]) -> list[Element]:
    family, seen = [building], {building}
    for member in family:
        for part in (part for child in member if _name(child) in _PARTS for part in _children(child, by_id)):
            if part not in seen:
                seen.add(part)
                family.append(part)
    return family[1:]


def _levels(building: Element, by_id: dict[str, Element]) -> Levels:
    """From the building's own geometry and that of its walls and roofs, doors and windows included."""
    holders = list(building)
    for boundary in (child for child in building if _name(child) in _BOUNDARIES):
        holders += (holder for surface in _children(boundary, by_id) for holder in surface.iter())
    pending = [(int(match[1]), holder) for holder in holders if (match := _GEOMETRY.fullmatch(_name(holder)))]

    levels: dict[float, list[Face]] = defaultdict(list)
    seen = set()
    for level, element in pending:
        if (level, element) in seen:
            continue
        seen.add((level, element))
        if _name(element) in _POLYGONS:
            levels[level].append(_face(element))
        elif _name(element) != "interior":  # A cavity in a solid.
            pending += ((level, child) for child in _children(element, by_id))
    return levels


def _face(polygon: Element) -> Face:
    rings = [_ring(ring) for ring in polygon.iter("{*}LinearRing")]
    if not rings:
        raise BadFeature(f"the polygon at line {polygon.sourceline} has no linear ring")
    return rings


def _ring(ring: Element) -> F64:
    lists = list(ring.iter("{*}posList", "{*}pos", "{*}coordinates"))
    numbers = " ".join(element.text or "" for element in lists).replace(",", " ").split()
    dimension = lists[0].get("srsDimension") or ring.xpath(
        "string(ancestor::*[@srsDimension][1]/@srsDimension)"
    )
    points = np.array(numbers, dtype=float).reshape(-1, 2 if dimension == "2" else 3)
    if not len(points):
        raise BadFeature(f"the ring at line {ring.sourceline} is empty")
    return np.pad(points, ((0, 0), (0, 1))) if dimension == "2" else points


def _fields(building: Element) -> dict[str, str]:
    """Simple values at any depth, so that addresses and extensions count. The outermost of a name wins."""
    values: dict[str, object] = {}
    pending = list(building)
    for element in pending:
        name = _name(element)
        if name in _NOT_FIELDS or _NESTED_OBJECTS.fullmatch(name):
            continue
        if (value := element.findtext("{*}value")) is not None:
            # A generic attribute, named one way up to CityGML 2.0 and the other way since.
            generic = element.get("name") or element.findtext("{*}name")
            values.setdefault(generic or name, value)
        elif len(element):
            pending += element
        elif name != "name" or element.getparent() is building:
            values.setdefault(name, element.text)
    return text_fields(values)
