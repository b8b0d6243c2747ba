"""Finding images in folders: all of them, or the one that a table names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from garosu.captures.files import open_file, reading
from garosu.captures.formats import IMAGE_SUFFIXES, MAX_IMAGE_BYTES, opened
from garosu.captures.metadata import is_tagged_equirectangular
from garosu.errors import InputError

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
_MIN_PANORAMA_WIDTH = 2000


def images_under(folder: Path, _above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """At any depth, sorted. Links are followed, unless they lead back up."""
    if (real := os.path.realpath(folder)) not in _above:
        images, subfolders = _list(folder)
        yield from images
        for subfolder in subfolders:
            yield from images_under(subfolder, _above | {real})


def label_by_subfolder(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Each image with the building that its subfolder names, or with None if it is a panorama."""
    images, subfolders = _list(folder)
    yield from ((image, None) for image in images)
    for subfolder in subfolders:
        images = list(images_under(subfolder, frozenset([os.path.realpath(folder)])))
        panoramas = _panoramas_among(images, subfolder)
        building_id = unicodedata.normalize("NFC", subfolder.name)  # macOS stores names decomposed
        yield from ((image, None if image in panoramas else building_id) for image in images)


class ImageFinder:
    """Turns the names in a table into paths, listing each folder at most once."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._indexes: dict[Path, dict[str, list[Path]]] = {}

    def find(self, name: str, where: str) -> Path:
        """The path as written, if no file matches: a missing image is for its reader to report."""
        path = self._base / name.replace("\\", "/")
        if os.path.isfile(path):  # noqa: PTH113 - pathlib's raises on overlong names
            return path
        matches = self._index(path.parent).get(_fold(path.name), [])
        if not matches and PureWindowsPath(name).drive:  # written on another machine
            matches = self._index(self._base).get(_fold(path.name), [])
        if len(matches) > 1:
            rivals = " or ".join(match.name for match in matches)
            raise InputError(where, f'"{name}" could be {rivals}; write the name in full')
        return matches[0] if matches else path

    def _index(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._indexes:
            index = self._indexes[folder] = defaultdict(list)
            for image in _list(folder)[0] if os.path.isdir(folder) else ():  # noqa: PTH112
                index[_fold(image.name)].append(image)
                index[_fold(image.stem)].append(image)
        return self._indexes[folder]


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _list(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its images and its subfolders."""
    images, subfolders = [], []
    with reading(folder), os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            path = folder / entry.name
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if entry.is_dir():
                subfolders.append(path)
            elif path.suffix.lower() in IMAGE_SUFFIXES:
                images.append(path)
    return images, subfolders


def _panoramas_among(images: list[Path], folder: Path) -> set[Path]:
    """So that a folder such as drive-2026 never becomes a building."""
    tagged, untagged, readable = set(), 0, 0
    for path in images:
        try:
            with open_file(path, MAX_IMAGE_BYTES) as file, opened(file, str(path)) as image:
                readable += 1
                if is_tagged_equirectangular(image):
                    tagged.add(path)
                elif image.width >= _MIN_PANORAMA_WIDTH and image.width // 2 == image.height:
                    untagged += 1
        except InputError:
            continue  # reported when it is added
    if 2 * (len(tagged) + untagged) <= readable:
        return tagged
    if tagged:
        return set(images)
    raise InputError(
        folder,
        "its images have the 2:1 shape of panoramas, but no tags that say so. If they are panoramas, "
        "add their pose table, or this folder itself; if they are photos, add it with --building",
    )
