"""GeoParquet 1.0 and 1.1."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from garosu.site.options import SiteOptions
from garosu.site.readers.contents import MALFORMED, BadFile, Contents
from garosu.site.readers.placement import WGS84
from garosu.site.readers.tables import check_rows, contents_of


def read(path: Path, options: SiteOptions) -> Contents:
    try:
        with path.open("rb") as stream:
            return _read(pq.ParquetFile(stream))
    except (pa.ArrowException, OSError, *MALFORMED) as error:
        raise BadFile(f"is cut short, damaged, or not GeoParquet ({error!r:.160})") from error


def _read(file: pq.ParquetFile) -> Contents:
    check_rows(file.metadata.num_rows)
    metadata = file.metadata.metadata or {}
    if b"geo" not in metadata:
        raise BadFile("is Parquet but not GeoParquet: it has no geo metadata")
    geo = json.loads(metadata[b"geo"])
    column = geo["columns"][geo["primary_column"]]
    table = file.read()
    outlines = _outlines(table[geo["primary_column"]], column["encoding"])
    # By the specification, no `crs` means WGS84 and a null one means unknown.
    crs = column.get("crs", WGS84)
    fields = table.select([name for name in table.column_names if name not in (*geo["columns"], "bbox")])
    return contents_of(fields, outlines, json.dumps(crs) if isinstance(crs, dict) else crs)


def _outlines(column: pa.ChunkedArray, encoding: str) -> list[shapely.Geometry | None]:
    values = column.to_pylist()
    if encoding == "WKB":
        return list(shapely.from_wkb(np.array(values, dtype=object), on_invalid="fix"))
    if encoding in ("polygon", "multipolygon"):
        return [_geoarrow([value] if encoding == "polygon" else value) for value in values]
    raise BadFile(f"holds no buildings: its geometry is encoded as {encoding}")


def _geoarrow(polygons: Any) -> shapely.Geometry | None:
    try:
        rings = [[[(point["x"], point["y"]) for point in ring] for ring in polygon] for polygon in polygons]
        return shapely.MultiPolygon([(shell, holes) for shell, *holes in rings])
    except MALFORMED:
        return None
