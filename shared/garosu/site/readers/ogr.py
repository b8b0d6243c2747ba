"""GeoPackage and Shapefile, through GDAL."""

import sqlite3
import struct
import warnings
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from garosu.site.options import SiteOptions
from garosu.site.readers.contents import BadFile, Contents
from garosu.site.readers.tables import check_rows, contents_of


def read(path: Path, options: SiteOptions) -> Contents:
    # GDAL picks a driver by content, and some drivers open whatever file or URL the content names.
    # It has no such driver for a file with both the ending and the signature of these two.
    (_check_shapefile if path.suffix.lower() == ".shp" else _check_geopackage)(path)
    if pyogrio.util.vsi_path(path) != str(path):
        raise BadFile("GDAL would read its path as one inside an archive; remove any ! from the path")
    try:
        with warnings.catch_warnings():
            # GDAL warns of flaws that are repaired or reported later, feature by feature.
            warnings.simplefilter("ignore")
            return _read_layer(path, _layer(path, options.layer), options.id_field)
    except UnicodeDecodeError as error:
        raise BadFile("its text is not UTF-8; for a Shapefile, name the encoding in a .cpg file") from error
    except UnboundLocalError as error:  # What pyogrio raises when it cannot decode a CRS.
        raise BadFile("the text of its CRS is not UTF-8; remove the .prj file and give --crs") from error
    except (DataSourceError, DataLayerError, pa.ArrowException) as error:
        raise BadFile(f"is damaged or cut short ({error})") from error


def _read_layer(path: Path, layer: str, id_field: str | None) -> Contents:
    info = pyogrio.read_info(path, layer=layer)
    check_rows(info["features"])
    # Two reads: only the first makes curves into polygons, and only the second keeps long integers exact.
    _, _, wkb, _ = pyogrio.raw.read(path, layer=layer, columns=[], force_2d=True)
    wants_key = bool(id_field) and id_field == info["fid_column"]
    table = pa.table({})
    if len(info["fields"]) or wants_key:
        _, table = pyogrio.read_arrow(path, layer=layer, read_geometry=False, return_fids=wants_key)
    return contents_of(table, shapely.from_wkb(wkb, on_invalid="fix"), info["crs"])


def _layer(path: Path, chosen: str | None) -> str:
    layers = [
        name
        for name, kind in pyogrio.list_layers(path)
        if kind and not any(word in kind for word in ("Point", "LineString"))
    ]
    if not layers:
        raise BadFile("holds no buildings: it has no layer of polygons")
    if chosen in layers or (chosen is None and len(layers) == 1):
        return chosen or layers[0]
    raise BadFile(f"choose one of its layers with --layer: {', '.join(layers)}")


def _header(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(100).ljust(100, b"\xff")


def _check_geopackage(path: Path) -> None:
    if not _header(path).startswith(b"SQLite format 3\0"):
        raise BadFile("is not a GeoPackage")
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            _check_self_contained(connection)
    except sqlite3.Error as error:
        raise BadFile(f"is damaged or cut short ({error})") from error


def _check_self_contained(connection: sqlite3.Connection) -> None:
    """GDAL's SQLite has virtual tables that read any file that they name. Python's has only harmless ones."""
    query = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'virtual'"
    for (name,) in connection.execute(query).fetchall():
        try:
            connection.execute("SELECT * FROM pragma_table_info(?)", [name]).fetchall()
        except sqlite3.OperationalError as error:
            raise BadFile(f"its table {name!r:.80} could refer to another file ({error})") from error


def _check_shapefile(path: Path) -> None:
    """GDAL reads what is left of a cut file without complaint, so each is held to its stated length."""
    if not _header(path).startswith(struct.pack(">i", 9994)):
        raise BadFile("is not a Shapefile")
    for file in (path, _beside(path, ".shx"), _beside(path, ".dbf")):
        if file.suffix.lower() == ".dbf":
            rows, header_bytes, row_bytes = struct.unpack_from("<IHH", _header(file), 4)
            stated = header_bytes + rows * row_bytes
        else:
            stated = 2 * struct.unpack_from(">I", _header(file), 24)[0]
        if file.stat().st_size < stated:
            raise BadFile(f"{file.name} is cut short: {file.stat().st_size:,} bytes of {stated:,}")


def _beside(path: Path, suffix: str) -> Path:
    for file in (path.with_suffix(suffix), path.with_suffix(suffix.upper())):
        if file.is_file():
            return file
    raise BadFile(f"{path.stem}{suffix} is missing; a Shapefile needs its .shx and .dbf beside it")
