"""Files of buildings. A format's module lists what a file says, and `assembly` makes buildings of that."""

from importlib import import_module
from pathlib import Path

import numpy as np

from garosu.errors import InputError
from garosu.site.options import SiteOptions
from garosu.site.site_file import SiteFile

__all__ = ["SiteFile", "read_site"]

MAX_FILE_BYTES = 2**30
"""A file is held in memory, at several times its size."""

_MODULES = {
    "json_formats": (".geojson", ".geojsonl", ".json", ".jsonl", ".cityjson"),
    "ogr": (".gpkg", ".shp"),
    "geoparquet": (".parquet", ".geoparquet"),
    "osm": (".osm", ".osm.gz", ".osm.bz2", ".pbf"),
    "citygml": (".gml", ".citygml", ".xml"),
    "obj": (".obj",),
}
_DEFAULTS = SiteOptions()


def read_site(path: Path | str, options: SiteOptions = _DEFAULTS) -> SiteFile:
    """The same file and options always give the same buildings, in order of id."""
    # Here, since they load the GIS libraries, which a query does not need.
    from garosu.site.readers.assembly import assemble
    from garosu.site.readers.contents import BadFile

    # Absolute, so that no library takes it for a URL.
    file = Path(path).absolute()
    try:
        _check_size(Path(path))
        reader = import_module(f"{__name__}.{_module_for(Path(path))}")
        # Numbers that are not finite are reported feature by feature.
        with np.errstate(all="ignore"):
            return assemble(file.name, reader.read(file, options), options)
    except BadFile as error:
        raise InputError(path, str(error)) from error
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    except RecursionError as error:
        raise InputError(path, "is nested too deeply") from error


def _check_size(file: Path) -> None:
    size = file.stat().st_size
    if not file.is_file():
        raise InputError(file, "is not a file")
    if not size:
        raise InputError(file, "is empty")
    if size > MAX_FILE_BYTES:
        raise InputError(
            file, f"is too large: {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}; cut it into tiles"
        )


def _module_for(file: Path) -> str:
    name = file.name.lower()
    if name.endswith(".xml"):
        with file.open("rb") as stream:
            return "osm" if b"<osm" in stream.read(4096) else "citygml"
    for module, endings in _MODULES.items():
        if name.endswith(endings):
            return module
    known = " ".join(ending for endings in _MODULES.values() for ending in endings)
    raise InputError(
        file, f"is not a known kind of building file; unpack it if it is an archive. Known: {known}"
    )
