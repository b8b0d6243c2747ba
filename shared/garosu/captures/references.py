"""Images that stay where they are: under one root, a shared folder or a bucket, that the operator names.

A reference is only ever read to be compared with a digest, so it cannot be used to fetch anything unknown.
"""

import hashlib
import os
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from garosu.captures.capture import Capture
from garosu.captures.formats import MAX_IMAGE_BYTES
from garosu.errors import InputError

ROOT_VARIABLE = "GAROSU_IMAGE_ROOT"


def _root() -> str:
    if not (root := os.environ.get(ROOT_VARIABLE)):
        raise InputError(ROOT_VARIABLE, "must be set, wherever images are kept by reference")
    return root


def by_reference(capture: Capture, folder: Path) -> Capture:
    """`folder` is the root as this machine sees it: the same path, a mount of it, or a copy."""
    image = Path(os.path.abspath(capture.image if isinstance(capture.image, Path | str) else ""))  # noqa: PTH100
    base = Path(os.path.abspath(folder))  # noqa: PTH100 (`resolve` would follow links out of it)
    if isinstance(capture.image, bytes) or base not in image.parents:
        raise InputError(capture.label, f"is not a file under {folder}, so it cannot be kept by reference")
    return replace(capture, reference=image.relative_to(base).as_posix())


@cache
def _open_root(root: str) -> tuple[Any, str]:
    from pyarrow.fs import FileSystem

    try:
        return FileSystem.from_uri(root if "://" in root else Path(root).absolute())
    except (OSError, ValueError) as error:
        raise InputError(ROOT_VARIABLE, f"is neither a folder nor an s3:// address ({error})") from error


def read_referenced(reference: str, sha256: str, name: str) -> bytes:
    (files, base), key, content = _open_root(_root()), PurePosixPath(reference), b""
    if not (key.is_absolute() or ".." in key.parts or "\0" in reference):
        try:
            if (found := files.get_file_info(f"{base}/{key}")).is_file and found.size <= MAX_IMAGE_BYTES:
                with files.open_input_file(found.path) as file:
                    content = file.read()
        except (OSError, ValueError):
            pass
    if hashlib.sha256(content).hexdigest() != sha256:
        raise InputError(name, f"{reference} under {ROOT_VARIABLE} is missing, unreadable or not this image")
    return content
