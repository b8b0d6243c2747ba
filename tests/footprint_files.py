"""Files of footprints in each format, and measures of what is read from them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import shapely

from garosu.geo import Position
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site

SEOUL = Position(37.52, 127.02)
FORMATS = ["geojson", "gpkg", "shp", "parquet"]


def in_degrees(outline):
    return shapely.transform(outline, lambda xy: np.column_stack(SEOUL.degrees_at(*xy.T)[::-1]))


def plot(n, width_m=10):
    return in_degrees(shapely.box(30 * n, 0, 30 * n + width_m, 20))


def street(count):
    return [plot(n) for n in range(count)]


def write(path, outlines, crs="OGC:CRS84", layer=None, **columns):
    table = pa.table({**columns, "geometry": shapely.to_wkb(outlines)})
    if path.suffix == ".geojson":
        rows = table.drop_columns("geometry").to_pylist() or [{}] * len(outlines)
        features = [feature(outline, **row) for outline, row in zip(outlines, rows, strict=True)]
        members = {"crs": {"type": "name", "properties": {"name": crs}}} if crs and "84" not in crs else {}
        write_features(path, features, **members)
    elif path.suffix == ".parquet":
        column = {"encoding": "WKB", "crs": crs and pyproj.CRS(crs).to_json_dict()}
        geo = {"primary_column": "geometry", "columns": {"geometry": column}}
        pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    else:
        pyogrio.write_arrow(
            table, path, layer=layer, geometry_name="geometry", geometry_type="Polygon", crs=crs
        )
    return path


def feature(outline, **properties):
    return {"type": "Feature", "properties": properties, "geometry": outline.__geo_interface__}


def write_features(path, features, **members):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}))
    return path


def snapshot(site):
    return [
        (b.id, b.origin, b.vertices.tobytes(), b.triangles.tobytes(), b.footprint, list(b.attributes.items()))
        for b in site.buildings
    ]


def size_m(building):
    return np.ptp(building.vertices, axis=0)


def volume_m3(building):
    return np.linalg.det(building.vertices.astype(float)[building.triangles]).sum() / 6


def only(tmp_path, options=None, **properties):
    path = write_features(tmp_path / "a.geojson", [feature(plot(0), **properties)])
    (building,) = read_site(path, SiteOptions(**options or {})).buildings
    return building
