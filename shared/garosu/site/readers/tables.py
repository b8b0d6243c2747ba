"""Features from an Arrow table, which is how GeoPackage, Shapefile and GeoParquet all arrive."""

from collections.abc import Sequence

import pyarrow as pa
import shapely

from garosu.site.readers.contents import BadFile, Contents, Feature, text_fields

MAX_ROWS = 5_000_000
"""Compressed files can be small and still fill memory."""


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise BadFile(f"is too large: {count:,} rows, and the limit is {MAX_ROWS:,}; cut it into tiles")


def contents_of(table: pa.Table, outlines: Sequence[shapely.Geometry | None], crs: str | None) -> Contents:
    table = table.flatten()
    columns = {
        name: _values(column)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not (pa.types.is_nested(column.type) or "binary" in str(column.type))
    }
    if any(len(values) != len(outlines) for values in columns.values()):
        raise BadFile(f"is damaged: it has {len(outlines):,} shapes but {len(table):,} rows of fields")
    features = [
        Feature(
            f"feature {row + 1}",
            text_fields({name: values[row] for name, values in columns.items()}),
            outline=outline,
        )
        for row, outline in enumerate(outlines)
    ]
    return Contents([crs] if crs else [], features=features, field_names=set(columns))


def _values(column: pa.ChunkedArray) -> list[object]:
    # Arrow spells dates and single-precision numbers well, but gives long doubles an exponent.
    native = pa.types.is_float64(column.type) or isinstance(column.type, pa.BaseExtensionType)
    return (column if native else column.cast(pa.string())).to_pylist()
