"""From what is named on a command line (tables, images, folders) to captures and queries."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from garosu.captures.capture import DEFAULT_CAMERA_HEIGHT_M, Capture
from garosu.captures.cells import Cells
from garosu.captures.columns import ALTITUDE, COLUMNS
from garosu.captures.dates import parse_date
from garosu.captures.folders import ImageFinder, images_under, label_by_subfolder
from garosu.captures.formats import IMAGE_SUFFIXES
from garosu.captures.references import by_reference
from garosu.captures.table import Row, Table, read_table
from garosu.errors import InputError
from garosu.geo import Position

__all__ = ["GatherOptions", "Query", "gather", "parse_date", "read_captures", "read_queries"]

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_Find = Callable[[str, str], Path]
"""From a name in a table, and where it stands there, to a file."""


@dataclass(frozen=True, slots=True)
class GatherOptions:
    building_id: str | None = None
    """Labels every image, and every row that has no label of its own."""
    collection: str | None = None
    """For captures whose row gives none."""
    captured_at: datetime | None = None
    """For captures whose row gives none. It overrides the image's own date."""
    images_dir: Path | None = None
    """Where a table's images are, if not beside it."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name to the table's header. An empty header leaves that column unread."""
    altitude_column: str | None = None
    """Altitudes come in mixed datums, so none is read unless its header is given here."""
    altitude_offset_m: float = 0.0
    """Added to that column, to reach the site's datum."""
    heading_offset_deg: float = 0.0
    camera_height_m: float = DEFAULT_CAMERA_HEIGHT_M

    def __post_init__(self) -> None:
        for column in self.columns:
            if column not in COLUMNS:
                raise InputError(
                    f"--column {column}",
                    f"unknown column; choose from {', '.join(COLUMNS)}, or use --altitude-column",
                )
        if self.building_id is not None and not self.building_id.strip():
            raise InputError("--building", "the id is empty")
        if self.altitude_offset_m and not self.altitude_column:
            raise InputError("--altitude-offset", "needs --altitude-column")
        if not math.isfinite(self.altitude_offset_m + self.heading_offset_deg + self.camera_height_m):
            raise InputError("--altitude-offset, --heading-offset, --camera-height", "must be finite numbers")

    reference_root: Path | None = None
    """Images under this folder, which is `GAROSU_IMAGE_ROOT` or mirrors it, are kept by reference."""
    align: bool = True
    """If false, panoramas keep their poses as given."""


@dataclass(frozen=True, slots=True)
class Query:
    """A photo whose right answer is known."""

    image: Path
    building_id: str | None
    """None when the right answer is "unknown"."""
    position: Position | None = None


def gather(
    inputs: Path | str | Sequence[Path | str], options: GatherOptions = GatherOptions()
) -> list[Capture]:
    """Every capture that the inputs name, once, in order.

    A malformed table raises before anything is returned. A missing or broken image does not: it is for
    whoever adds the captures to report it and go on.
    """
    paths = [Path(inputs)] if isinstance(inputs, Path | str) else [Path(source) for source in inputs]
    if (options.columns or options.altitude_column or options.images_dir) and not any(map(is_table, paths)):
        raise InputError("--column, --altitude-column, --images", "these apply to tables, and none was given")
    if options.images_dir and not Path(options.images_dir).is_dir():
        raise InputError(options.images_dir, "no such folder")
    seen: dict[str | Capture, tuple[str, Capture]] = {}
    for path in paths:
        for where, capture in _from_table(path, options) if is_table(path) else _from_files(path, options):
            first_at, first = seen.setdefault(capture.id or capture, (where, capture))
            if first != capture:
                raise InputError(
                    where, f'the id "{capture.id}" is also at {first_at}, with different content'
                )
    root = options.reference_root
    return [by_reference(capture, root) if root else capture for _, capture in seen.values()]


def read_captures(table: Path) -> list[Capture]:
    """For a table whose images are on another machine: names stay as written, and none is looked for."""

    def as_written(name: str, where: str) -> Path:
        return Path(name.replace("\\", "/"))

    return [capture for _, capture in _rows(table, GatherOptions(), as_written, as_written)]


def read_queries(table: Path | str) -> list[Query]:
    path = Path(table)
    contents = read_table(path, chosen={})
    if "building_id" not in contents.headers:
        raise InputError(path, "no building_id column, which holds the right answers")
    cells, images = Cells(contents), ImageFinder(path.parent).find
    return [
        Query(_image(row, contents, images), cells.label(row, "building_id"), cells.position(row))
        for row in contents.rows
    ]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES and not os.path.isdir(path)  # noqa: PTH112


def _capture(image: Path, building_id: str | None, options: GatherOptions) -> Capture:
    return Capture(
        image,
        building_id or options.building_id,
        camera_height_m=options.camera_height_m,
        heading_offset_deg=options.heading_offset_deg,
        captured_at=options.captured_at,
        collection=options.collection,
        align=options.align,
    )


def _from_files(path: Path, options: GatherOptions) -> list[tuple[str, Capture]]:
    labelled: list[tuple[Path, str | None]]
    if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        raise InputError(path, "spreadsheets are not read; save the table as CSV in UTF-8")
    if (path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()) or path.is_file():
        labelled = [(path, None)]
    elif options.building_id:
        labelled = [(image, None) for image in images_under(path)]
    else:
        labelled = list(label_by_subfolder(path))
    if not labelled:
        raise InputError(path, "the folder holds no images")
    return [(str(image), _capture(image, building_id, options)) for image, building_id in labelled]


def _from_table(path: Path, options: GatherOptions) -> Iterator[tuple[str, Capture]]:
    images, masks = ImageFinder(Path(options.images_dir or path.parent)), ImageFinder(path.parent)
    return _rows(path, options, images.find, masks.find)


def _rows(path: Path, options: GatherOptions, images: _Find, masks: _Find) -> Iterator[tuple[str, Capture]]:
    altitude = {ALTITUDE: options.altitude_column} if options.altitude_column else {}
    table = read_table(path, {**options.columns, **altitude})
    cells = Cells(table)
    for row in table.rows:
        heading_deg, altitude_m = cells.angle_deg(row, "heading", limit=360), cells.altitude_m(row)
        capture = replace(
            _capture(_image(row, table, images), cells.label(row, "building_id"), options),
            id=cells.label(row, "id"),
            mask=masks(row.cells["mask"], row.where) if "mask" in row.cells else None,
            position=cells.position(row),
            heading_deg=None if heading_deg is None else heading_deg % 360,
            pitch_deg=cells.angle_deg(row, "pitch", limit=90),
            roll_deg=cells.angle_deg(row, "roll", limit=360),
            altitude_m=None if altitude_m is None else altitude_m + options.altitude_offset_m,
            captured_at=cells.date(row) or options.captured_at,
            collection=cells.label(row, "collection") or options.collection,
        )
        yield row.where, capture


def _image(row: Row, table: Table, images: _Find) -> Path:
    column = "image" if "image" in table.headers else "id"
    if column not in row.cells:
        raise InputError(row.where, f'the row names no image under "{table.headers[column]}"')
    return images(row.cells[column], row.where)
