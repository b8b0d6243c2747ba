"""GeoJSON and CityJSON share their file endings, and both come as one document or as one a line."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from garosu.site.options import SiteOptions
from garosu.site.readers import cityjson, geojson
from garosu.site.readers.contents import MALFORMED, BadFile, Contents


def read(path: Path, options: SiteOptions) -> Contents:
    documents = _documents(path)
    first = next(documents, None)
    kind = first.get("type") if isinstance(first, dict) else None
    try:
        if kind == "CityJSON":
            return cityjson.parse(first, documents)
        if kind in ("FeatureCollection", "Feature", "Polygon", "MultiPolygon"):
            return geojson.parse(chain([first], documents))
    except MALFORMED as error:
        raise BadFile(f"is not a well-formed {kind} ({error!r:.120})") from error
    raise BadFile(f"is neither GeoJSON nor CityJSON: its type is {kind!r:.40}")


def _documents(path: Path) -> Iterator[Any]:
    if not path.suffix.lower().endswith("jsonl"):
        yield _decode(path.read_bytes(), "is")
        return
    with path.open("rb") as lines:
        yield from (_decode(line, f"line {n} is") for n, line in enumerate(lines, 1) if line.strip())


def _decode(data: bytes, subject: str) -> Any:
    try:
        return json.loads(data)
    except ValueError as error:
        raise BadFile(f"{subject} cut short, or is not JSON in UTF-8 ({error})") from error
