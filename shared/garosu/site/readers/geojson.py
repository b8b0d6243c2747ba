"""GeoJSON (RFC 7946), with the `crs` member of its first edition, which GIS programs still write.

GDAL is not used here: it fetches a CRS that a file links to, and gives up on a file for one bad feature.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from garosu.site.readers.contents import BadFeature, Contents, Feature, as_text, text_fields
from garosu.site.readers.placement import WGS84

_ROW_NUMBER_FIELDS = ("OBJECTID", "objectid", "FID", "fid")


def parse(documents: Iterable[Any]) -> Contents:
    contents = Contents()
    records: list[Any] = []
    crs_names = set()
    for document in documents:
        crs_names.add(_crs_name(document.get("crs")))
        is_collection = document["type"] == "FeatureCollection"
        records += document["features"] if is_collection else [document]
    contents.crs_names = sorted(crs_names)

    for number, record in enumerate(records, 1):
        label = f"feature {number}"
        with contents.skipping(label):
            properties = record.get("properties") or {}
            contents.field_names.update(map(as_text, properties))
            geometry = record.get("geometry") if record["type"] == "Feature" else record
            if not geometry:
                raise BadFeature("has no geometry")
            contents.features.append(Feature(label, _fields(record, properties), outline=_outline(geometry)))
    return contents


def _outline(geometry: Any) -> shapely.Geometry:
    if geometry["type"] == "Polygon" and len(rings := geometry["coordinates"]) == 1:
        # Nearly every footprint, and several times quicker than `shape`.
        return shapely.polygons(np.array(rings[0], dtype=float).reshape(len(rings[0]), -1)[:, :2])
    return shape(geometry)


def _crs_name(crs: Any) -> str:
    if crs is None:
        return WGS84
    properties = crs.get("properties") or {} if isinstance(crs, dict) else {"name": crs}
    if "code" in properties:
        return f"EPSG:{properties['code']}"
    return as_text(properties.get("name")) or "a link"


def _fields(record: Any, properties: dict[str, Any]) -> dict[str, str]:
    fields = text_fields(properties)
    own_id = as_text(record.get("id"))
    # ArcGIS and GDAL copy their row numbers into the feature's id.
    if own_id and all(fields.get(name) != own_id for name in _ROW_NUMBER_FIELDS):
        fields.setdefault("id", own_id)
    return fields
