"""What a table's cells mean: ids, positions, angles, lengths and dates."""

import math
import re
import unicodedata
from datetime import datetime
from functools import cached_property

from garosu.captures.columns import ALTITUDE, unit_of
from garosu.captures.dates import infer_day_first, parse_date
from garosu.captures.table import Row, Table
from garosu.errors import InputError
from garosu.geo import Position

_DEGREES_PER = {"rad": math.degrees(1), "radians": math.degrees(1), "gon": 0.9}
_METRES_PER = {"ft": 0.3048, "feet": 0.3048, "cm": 0.01, "mm": 0.001}
_MAX_ALTITUDE_M = 10_000
_HEMISPHERES = {"lat": "NS", "lon": "EW"}

_DECIMAL = r"(?:\d+[.,]?\d*|[.,]\d+)"
_NUMBER = re.compile(rf"[+-]?{_DECIMAL}(?:[eE][+-]?\d+)?")
_ANGLE = re.compile(
    rf"(?P<degrees>{_NUMBER.pattern})"
    rf"""(?: ?(?:°|DEG)(?: ?(?P<minutes>{_DECIMAL}) ?'(?: ?(?P<seconds>{_DECIMAL}) ?(?:"|''))?)?)?"""
)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][.,]\d{3}")
_THOUSANDS = re.compile(r"(?<=\d)(?:[ ']|[.,](?=\d{3}[.,]))(\d{3})")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+")
_PLAIN_SIGNS = str.maketrans("\u2212\u2013\u2032\u2019\u2033\u201d\u00ba", "--''\"\"°")


class Cells:
    """Reads the cells of one table. Where a cell alone is ambiguous, the rest of the table may settle it."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._units = {column: unit_of(header) for column, header in table.headers.items()}

    def label(self, row: Row, column: str) -> str | None:
        if (text := row.cells.get(column)) is None:
            return None
        if _ROUNDED_ID.fullmatch(text):
            raise self._error(row, column, "was rounded by a spreadsheet; format the column as text")
        return unicodedata.normalize("NFC", text)

    def position(self, row: Row) -> Position | None:
        lat, lon = self.angle_deg(row, "lat", limit=90), self.angle_deg(row, "lon", limit=180)
        if lat is None and lon is None:
            return None
        if lat is None or lon is None:
            raise InputError(
                row.where, f"{'lon without lat' if lat is None else 'lat without lon'}; give both or neither"
            )
        return Position(lat, lon) if lat or lon else None

    def angle_deg(self, row: Row, column: str, limit: float) -> float | None:
        if column not in row.cells:
            return None
        text = _plain(row.cells[column]).upper()
        letters = _HEMISPHERES.get(column, "")
        hemisphere = next((letter for letter in letters if letter in (text[0], text[-1])), "")
        found = _ANGLE.fullmatch(text.replace(hemisphere, "", 1).strip())
        if not found:
            raise self._error(row, column, "is not a number")
        angle = sum(abs(_to_float(part)) / 60**place for place, part in enumerate(found.groups("0")))
        angle *= _DEGREES_PER.get(self._units[column], 1)
        if angle > limit:
            raise self._error(row, column, f"is not within ±{limit} degrees")
        is_negative = found["degrees"].startswith("-") or (hemisphere and hemisphere == letters[1])
        return -angle if is_negative else angle

    def altitude_m(self, row: Row) -> float | None:
        if ALTITUDE not in row.cells:
            return None
        text = _plain(row.cells[ALTITUDE]).removesuffix("m").strip()
        text = _THOUSANDS.sub(r"\1", text)
        if not _NUMBER.fullmatch(text):
            raise self._error(row, ALTITUDE, "is not a number")
        if _MAYBE_THOUSANDS.fullmatch(text) and ("," in text) != self._has_decimal_commas:
            raise self._error(row, ALTITUDE, "is ambiguous; write it without a thousands separator")
        altitude_m = _to_float(text) * _METRES_PER.get(self._units[ALTITUDE], 1)
        if abs(altitude_m) > _MAX_ALTITUDE_M:
            raise self._error(row, ALTITUDE, f"is not within ±{_MAX_ALTITUDE_M:,} m")
        return altitude_m

    def date(self, row: Row) -> datetime | None:
        if "captured_at" not in row.cells:
            return None
        try:
            return parse_date(row.cells["captured_at"], self._day_first)
        except InputError as error:
            raise InputError(row.where, f"{self._table.headers['captured_at']} {error}") from None

    @cached_property
    def _day_first(self) -> bool | None:
        return infer_day_first(row.cells.get("captured_at", "") for row in self._table.rows)

    @cached_property
    def _has_decimal_commas(self) -> bool:
        numbers = (
            row.cells.get(column, "") for row in self._table.rows for column in ("lat", "lon", ALTITUDE)
        )
        return any("," in text and not _MAYBE_THOUSANDS.fullmatch(text) for text in numbers)

    def _error(self, row: Row, column: str, cause: str) -> InputError:
        return InputError(row.where, f'{self._table.headers[column]} "{row.cells[column]}" {cause}')


def _plain(text: str) -> str:
    """With typographic signs and full-width digits as their ASCII twins."""
    return unicodedata.normalize("NFKC", text.translate(_PLAIN_SIGNS))


def _to_float(text: str) -> float:
    return float(text.replace(",", "."))
