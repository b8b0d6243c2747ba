"""Wavefront OBJ. Only vertices, faces and their names are read; material files are never opened."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from garosu.arrays import F64
from garosu.site.options import SiteOptions
from garosu.site.readers.contents import BadFeature, BadFile, Contents, Feature, as_text
from garosu.site.readers.meshes import area_vectors

_EXPORTERS_NAME = re.compile(r"|(default|cube|mesh|object|group|untitled)[._ ]?\d{0,3}", re.IGNORECASE)
"""Says nothing about the building, and is the same in the next file."""
_SHARE = 0.02
"""A whole building has at least this share of its surface in walls, and as much in roofs and floors."""

Polygons = list[list[int]]
"""Rows of the vertices."""


def read(path: Path, options: SiteOptions) -> Contents:
    vertices, objects, groups = _parse(path)
    if options.up_axis == "y":
        vertices = vertices[:, [0, 2, 1]] * (1, -1, 1)
    named = objects
    # Exporters use groups both for buildings and for the walls and roofs of one building.
    if len(objects) == 1 and 2 * sum(_is_whole(group, vertices) for group in groups.values()) > len(groups):
        named = groups if len(groups) > 1 or "" in objects else objects

    contents = Contents()
    for name, polygons in named.items():
        label = as_text(name or path.stem)
        building_id: str | None = label
        if _EXPORTERS_NAME.fullmatch(name):
            building_id = as_text(path.stem) if len(named) == 1 else None
        with contents.skipping(label):
            if not _in_range(polygons, vertices):
                raise BadFeature("refers to a vertex that is not in the file")
            faces = [[vertices[rows]] for rows in polygons]
            contents.features.append(Feature(label, {}, building_id, faces=faces))
    return contents


def _parse(path: Path) -> tuple[F64, dict[str, Polygons], dict[str, Polygons]]:
    vertices = []
    names = {"o": "", "g": ""}
    objects: dict[str, Polygons] = defaultdict(list)
    groups: dict[str, Polygons] = defaultdict(list)
    for number, (keyword, *words) in _statements(path):
        try:
            if keyword == "v":
                x, y, z = map(float, words[:3])
                vertices.append((x, y, z))
            elif keyword == "f" and words:
                indices = [int(word.partition("/")[0]) for word in words]
                rows = [index - 1 if index >= 0 else len(vertices) + index for index in indices]
                objects[names["o"]].append(rows)
                groups[names["g"]].append(rows)
            elif keyword in names:
                names[keyword] = " ".join(words)
        except ValueError as error:
            raise BadFile(f"line {number} is cut short, or is not OBJ ({error})") from error
    return np.array(vertices).reshape(-1, 3), objects, groups


def _statements(path: Path) -> Iterator[tuple[int, list[str]]]:
    # OBJ has no encoding of its own, and a comment in another one should not stop the file.
    with path.open(encoding="utf-8-sig", errors="backslashreplace") as lines:
        words: list[str] = []
        for number, line in enumerate(lines, 1):
            line = line.partition("#")[0].rstrip()
            words += line.removesuffix("\\").split()
            if words and not line.endswith("\\"):
                yield number, words
                words = []


def _in_range(polygons: Polygons, vertices: F64) -> bool:
    return all(min(rows) >= 0 and max(rows) < len(vertices) for rows in polygons)


def _is_whole(polygons: Polygons, vertices: F64) -> bool:
    if not _in_range(polygons, vertices):
        return False
    points = vertices[np.concatenate(polygons)]
    normals = area_vectors(points - points[0], np.repeat(range(len(polygons)), list(map(len, polygons))))
    areas = np.linalg.norm(normals, axis=1)
    wall_share = areas[np.abs(normals[:, 2]) < 0.1 * areas].sum() / areas.sum()
    return bool(_SHARE < wall_share < 1 - _SHARE)
