"""The columns that a table can have, and the headers that stand for each."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from garosu.errors import InputError

_OTHER_NAMES = {
    "image": "image_name image_file image_filename image_path file filename file_path path photo panorama "
    "panorama_file_name source_file",
    "id": "capture_id image_id panorama_id pano_id",
    "building_id": "building",
    "mask": "mask_file mask_path",
    "lat": "latitude gps_latitude",
    "lon": "lng long longitude gps_longitude",
    "heading": "azimuth azimut bearing compass_angle gps_img_direction",
    "pitch": "",
    "roll": "",
    "captured_at": "date datetime capture_date capture_time date_taken datetime_original",
    "collection": "",
}
COLUMNS = tuple(_OTHER_NAMES)
ALTITUDE = "alt"
"""Found only by the header that the user gives, since altitudes come in mixed datums."""

_UNIT = re.compile(r"[\[(]\s*([^\[(]*?)\s*[\])]\W*$|[\s_](deg|degrees|rad|radians|gon|ft|feet)$")


def unit_of(header: str) -> str:
    """Such as "rad", of "heading [rad]" or "heading_rad"."""
    found = _UNIT.search(header.casefold())
    return (found[1] or found[2] or "") if found else ""


def _key(header: str) -> str:
    """What is left of a header without its unit, letter case and punctuation."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", unicodedata.normalize("NFKC", header).casefold()))


_COLUMN_BY_KEY = {
    _key(name): column for column, others in _OTHER_NAMES.items() for name in (column, *others.split())
}


def columns_named(cells: Sequence[str], chosen: Mapping[str, str]) -> set[str]:
    """The columns that these cells would stand for, were they the header."""
    known = _COLUMN_BY_KEY | {_key(header): column for column, header in chosen.items()}
    return {known[key] for key in map(_key, cells) if key and key in known}


def locate_columns(header: Sequence[str], chosen: Mapping[str, str], where: str) -> dict[str, int]:
    """Each column's place. `chosen` maps columns to the user's headers, or to "" to leave them out."""
    keys = [_key(cell) for cell in header]
    matches: dict[str, list[int]] = {}
    for column, wanted in chosen.items():
        if wanted:
            exact = [place for place, cell in enumerate(header) if cell == wanted]
            matches[column] = exact or [place for place, key in enumerate(keys) if key == _key(wanted)]
            if not matches[column]:
                raise InputError(where, f'no column is called "{wanted}"; there are: {", ".join(header)}')
    taken = {place for places in matches.values() for place in places}
    for column in (column for column in COLUMNS if column not in chosen):
        known = [p for p, key in enumerate(keys) if _COLUMN_BY_KEY.get(key) == column and p not in taken]
        matches[column] = [place for place in known if keys[place] == _key(column)] or known
    for column, places in matches.items():
        if len(places) > 1:
            rivals = " and ".join(f'"{header[place]}"' for place in places)
            raise InputError(
                where, f"{rivals} could each be {column}; rename one, or use --column {column}=HEADER"
            )
    return {column: places[0] for column, places in matches.items() if places}
