"""A text table as people save it, split into rows of named cells."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from io import StringIO
from pathlib import Path

from garosu.captures.columns import columns_named, locate_columns
from garosu.captures.files import open_file
from garosu.captures.formats import IMAGE_SUFFIXES
from garosu.errors import InputError

MAX_TABLE_BYTES = 200_000_000
MAX_ROWS = 1_000_000
_HEADER_WITHIN_LINES = 50
_MAX_HEADER_LENGTH = 20_000
_SEPARATORS = ",;\t|"
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_BLANKS = frozenset(("", "-", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "\\N"))


@dataclass(frozen=True, slots=True)
class Row:
    where: str
    """File and line, for messages."""
    cells: dict[str, str]
    """By our name for the column. Blank cells are left out."""


@dataclass(frozen=True, slots=True)
class Table:
    headers: dict[str, str]
    """The file's own header for each column that it has."""
    rows: list[Row]


def read_table(path: Path, chosen: Mapping[str, str]) -> Table:
    """`chosen` maps our names of columns to the user's headers, where these are not known ones."""
    lines = _read_lines(path)
    start, separator = _find_header(lines, chosen, path)
    records = _records(lines, start, separator, path)
    where, header = next(records)
    for cell in header:
        if len(columns_named(_ANY_SEPARATOR.split(cell), chosen)) > 1:
            raise InputError(
                where, f'ambiguous separator: the header is split by {separator!r}, but holds "{cell}"'
            )
    places = locate_columns(header, chosen, where)
    if not places.keys() & {"image", "id"}:
        listed = ", ".join(header)[:200]
        raise InputError(where, f"no image column among: {listed}; name it with --column image=HEADER")
    if ("lat" in places) != ("lon" in places):
        raise InputError(where, "the columns lat and lon go together; name the other with --column")

    rows: list[Row] = []
    for where, cells in records:
        is_comment = cells[0].startswith("# ") and not any(cells[1:])
        if cells == header or is_comment:  # joined files repeat their header
            continue
        _check_width(cells, header, separator, where)
        named = {column: cells[place] for column, place in places.items() if place < len(cells)}
        rows.append(Row(where, {column: cell for column, cell in named.items() if cell not in _BLANKS}))
        if len(rows) > MAX_ROWS:
            raise InputError(path, f"the table has more rows than the limit of {MAX_ROWS:,}")
    if not rows:
        raise InputError(path, "the table has no rows below its header")
    return Table({column: header[place] for column, place in places.items()}, rows)


def _read_lines(path: Path) -> list[str]:
    with open_file(path, MAX_TABLE_BYTES) as file:
        data = file.read()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}", "not UTF-8 text; save the table as CSV in UTF-8") from None
    if "\0" in text:
        raise InputError(path, "holds NUL bytes, as UTF-16 does; save the table as CSV in UTF-8")
    return StringIO(text.replace("\N{NO-BREAK SPACE}", " "), newline=None).readlines()


def _find_header(lines: list[str], chosen: Mapping[str, str], path: Path) -> tuple[int, str]:
    """The line and the separator that give the most known columns. Titles and notes give few."""
    candidates = []
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        if not line.strip() or len(line) > _MAX_HEADER_LENGTH:
            continue
        for separator in _SEPARATORS if _ANY_SEPARATOR.search(line) else ", ":
            cells = _split(line, separator)
            known = len(columns_named(cells, chosen))
            is_prose = separator == " " and known < 2
            is_data = any(cell.lower().endswith(tuple(IMAGE_SUFFIXES)) for cell in cells)
            if not (is_prose or is_data):
                candidates.append(((known, len(cells)), number, separator))
    if not candidates:
        raise InputError(path, f"no header with an image column in the first {_HEADER_WITHIN_LINES} lines")
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _records(lines: list[str], start: int, separator: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """The place and cells of each row that is not empty."""
    lines = [*lines[start:], "\n"]  # so that a quote left open always runs on into another line
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    reader = read(lines)
    while (first := reader.line_num) < len(lines):
        where = f"{path}, line {start + first + 1}"
        try:
            cells = [cell.strip() for cell in next(reader)]
            if reader.line_num > first + 1:  # strict throughout would refuse a space after a closing quote
                next(read(lines[first : reader.line_num], strict=True))
        except csv.Error as error:
            raise InputError(where, f"a quote is not closed, or a cell is too long ({error})") from None
        if any(cells):
            yield where, cells


def _check_width(cells: list[str], header: list[str], separator: str, where: str) -> None:
    if any(cells[len(header) :]):
        raise InputError(
            where,
            f"{len(cells)} cells under {len(header)} headers; put quotes round cells that hold {separator!r}",
        )
    if len(cells) == 1 < len(header) and _ANY_SEPARATOR.search(cells[0]):
        raise InputError(
            where, f"ambiguous separator: the header is split by {separator!r}, but this row is not"
        )
