"""Results go to standard output; progress and problems go to standard error."""

import io
import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from PIL import Image

from garosu import InputError
from garosu.arrays import U8
from garosu.atomic import write_whole
from garosu.kernels import on_compiling
from garosu.parallel import Progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_EVERY_S = 10
_MOST_NAMED = 20
_PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}


def say(line: str = "") -> None:
    print(_as_text(line), flush=True)


def complain(line: str) -> None:
    print(_as_text(line), file=sys.stderr, flush=True)


def _as_text(line: str) -> str:
    """Names come from users' files, and must not be able to drive the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)


def escape_what_cannot_be_printed() -> None:
    """A pipe's encoding may lack the script of a building's name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say_json(value: object) -> None:
    print(json.dumps(msgspec.to_builtins(value)), flush=True)


def say_table(rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    cells = [["-" if cell is None else _as_text(str(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        say("  ".join(padded).rstrip())


def complain_of_some(kind: str, lines: Sequence[object]) -> None:
    for line in lines[:_MOST_NAMED]:
        complain(f"{kind}: {line}")
    if len(lines) > _MOST_NAMED:
        complain(f"{kind}: and {len(lines) - _MOST_NAMED:,} more; --json lists them all")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """A bar on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        logged_at = time.monotonic()

        def log(done: int, total: int) -> None:
            nonlocal logged_at
            if time.monotonic() - logged_at >= _LOG_EVERY_S:
                logged_at = time.monotonic()
                complain(f"{label}: {done:,} of {total:,}")

        yield log
        return
    from rich import console, progress

    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    stderr = console.Console(stderr=True)
    with progress.Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in _PICTURE_FORMATS:
        raise InputError(path, f"a picture's name must end in {', '.join(_PICTURE_FORMATS)}")


def save_picture(path: Path, rgb: U8) -> None:
    check_picture_name(path)
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, _PICTURE_FORMATS[path.suffix.lower()], quality=88, compress_level=3)
    write_whole(path, file.getvalue())


def announce_compiling() -> None:
    on_compiling[:] = [
        lambda: complain("Compiling kernels for this processor. They are cached for later runs.")
    ]
