"""Times every command and call through each interface, at two sizes. `operations.py` lists them."""

import inspect
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import pillow_heif
import typer
from operations import IN_BULK, OF_ONE_SIZE, ON_A_DATABASE, UNTIL_READY
from PIL import Image
from serving import System, fresh_system
from trial import COMMAND, Trial
from web import Http, grid

import garosu
from garosu_services.cli.app import app
from garosu_services.gateway.web.app import make_app

# `serving` has put the tests on the path.
# isort: split
from facade_photos import query_photo
from store import street

SCALES = (1, 10)
PHOTOS, FOOTPRINTS = 10, 100
"""In the smaller input of a bulk operation."""
INTERFACES = ("Python", "Command", "gRPC", "HTTP")
METHOD = """
`benchmarks/interfaces.py`, with `fast` and no GPS. The client and all the services share one core. A command
runs on a folder, and its time is that of its whole process. gRPC is the Python call on a served database.
Times are in ms, as median / mean / p95; a lone figure is of something too slow to repeat."""


def check_that_nothing_lacks_a_row():
    rows = ON_A_DATABASE + IN_BULK + OF_ONE_SIZE
    calls = {name for name in vars(garosu.Database) if not name.startswith("_")}
    calls |= {name for name in garosu.__all__ if inspect.isfunction(getattr(garosu, name))}
    lacking = calls - {name for row in rows if row.python for name in row.python.__code__.co_names}

    commands = [f"{row.command} " for row in rows if row.command] + [f"{name} " for name in UNTIL_READY]
    for name, command in typer.main.get_command(app).commands.items():
        for words in [f"{name} {inner}" for inner in getattr(command, "commands", ())] or [name]:
            if not any(line.startswith(f"{words} ") for line in commands):
                lacking.add(f"garosu {words}")

    def route(method, path, *_):
        return f"{method.upper()} {path.partition('?')[0].partition('{')[0]}"

    paths = make_app(None).openapi()["paths"]
    lacking |= {route(method, path) for path in paths for method in paths[path]}
    if lacking := lacking - {route(*row.http.split()) for row in rows if row.http}:
        sys.exit(f"benchmarks/operations.py has no row for: {', '.join(sorted(lacking))}")


def real_captures(name):
    return garosu.gather([harness.data() / "buildings" / name / "references.csv"])


def kept_databases(scale):
    """A folder and the data of a system, of the same captures. They are made on the first run."""
    home = harness.database_path("fast", f"interfaces-{scale}")
    if not (done := home / "done").exists():
        shutil.rmtree(home, ignore_errors=True)
        copies = [
            replace(capture, id=f"{capture.building_id}/{n}", building_id=f"{capture.building_id}/{n}")
            for n in range(scale)
            for capture in real_captures("distractors")
        ]
        with garosu.create(home / "folder", "fast") as folder:
            folder.import_site(street.site())
            folder.add([street.panorama(), *real_captures("timisoara"), *copies])
            folder.export(archive := home / "all.zip")
        with System(home / "system", quiet=True) as system, system.open() as served:
            served.import_archive(archive)
        archive.unlink()
        done.touch()
    return home / "folder", home / "system"


def enlarged(source, path):
    """To 12 megapixels, with a sensor's noise, since decoding takes time by the byte."""
    if not path.exists():
        large = Image.open(source).convert("RGB").resize((2600, 4624), Image.Resampling.BICUBIC)
        noisy = Image.fromarray(np.random.default_rng(0).normal(large, 3).clip(0, 255).astype(np.uint8))
        if path.suffix == ".heic":
            pillow_heif.from_pillow(noisy).save(path, quality=50, enc_params={"preset": "ultrafast"})
        else:
            noisy.save(path, quality=92)
    return path


def inputs_of(scale, folder):
    buildings = harness.data() / "buildings"
    photos = sorted((buildings / "timisoara/queries").glob("*.jpg"))
    stranger = min((buildings / "strangers").rglob("*.jpg"))
    (training := folder / "training").mkdir(parents=True)
    batch = real_captures("distractors")[: PHOTOS * scale]
    for number, capture in enumerate(batch):
        shutil.copy(capture.image, training / f"{number}.jpg")
    rows = [f"training/{number}.jpg,{capture.building_id},new\n" for number, capture in enumerate(batch)]
    (table := folder / "table.csv").write_text("".join(["image,building_id,collection\n", *rows]))
    with garosu.create(folder / "source", "fast") as source:
        source.add(garosu.gather([table]))
        source.export(folder / "archive.zip")
    (folder / "facade.jpg").write_bytes(query_photo(street.FRONT))
    (folder / "site.geojson").write_bytes(grid(FOOTPRINTS * scale))
    (folder / "one.geojson").write_bytes(grid(1))
    return {
        "site": folder / "site.geojson",
        "other_site": folder / "one.geojson",
        "scale": scale,
        "photos": photos,
        "facade_photo": folder / "facade.jpg",
        "large_jpeg": enlarged(photos[1], harness.WORK / "large.jpg"),
        "large_heic": enlarged(photos[1], harness.WORK / "large.heic"),
        "unsure_heic": enlarged(stranger, harness.WORK / "unsure.heic"),
        "table": table,
        "archive": folder / "archive.zip",
        "training": training,
    }


class Table:
    def __init__(self):
        self._times = defaultdict(lambda: defaultdict(list))

    def add(self, name, interface, times):
        if times is not None:
            self._times[name][interface].append(times)

    @contextmanager
    def timing(self, name):
        start = time.perf_counter()
        yield
        self.add(name, "Command", [1e3 * (time.perf_counter() - start)])

    def measure(self, operations, trial):
        ways = (
            {"gRPC": "python", "HTTP": "http"} if trial.client else {"Python": "python", "Command": "command"}
        )
        for operation in operations:
            for interface, way in ways.items():
                if interface != "gRPC" or operation.is_served:
                    self.add(operation.name, interface, trial.times_ms(operation, way))

    def print(self, title, operations):
        names = dict.fromkeys([*(operation.name for operation in operations), *self._times])
        used = [
            interface for interface in INTERFACES if any(interface in row for row in self._times.values())
        ]
        rows = [(name, *("<br>".join(map(_cell, self._times[name][i])) for i in used)) for name in names]
        harness.print_table(title, ("", *used), rows)


def _cell(times):
    figures = (np.median(times), np.mean(times), np.percentile(times, 95)) if len(times) > 1 else times
    return " / ".join(f"{ms:,.{0 if ms >= 10 else 1}f}" for ms in figures)


def measure_served(table, operations, system, inputs, scratch):
    with system.open() as db, closing(Http(system.addresses["http"], system.token)) as client:
        table.measure(operations, Trial(db, inputs, scratch, system, client))


def measure_databases(table, scale, inputs, scratch):
    """Returns the number of captures."""
    folder, data = kept_databases(scale)
    with harness.one_core():
        with garosu.open(folder) as db:
            table.measure(ON_A_DATABASE, Trial(db, inputs, scratch))
            captures = len(db.captures())
        command = [COMMAND, "serve", "web", "--port", "0", "--db", folder]
        variables = os.environ | {"GAROSU_STATE": str(scratch), "GAROSU_LOG_LEVEL": "error"}
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) as server:
            with table.timing(UNTIL_READY["serve"]):
                assert server.stdout.readline().startswith(b"ready")
            server.terminate()
        with ExitStack() as stack:
            with table.timing(UNTIL_READY["up"]):
                system = stack.enter_context(System(data, quiet=True))
            measure_served(table, ON_A_DATABASE, system, inputs, scratch)
    return captures


def measure_bulk(table, inputs, scratch):
    with harness.one_core():
        with garosu.create(scratch / "bulk", "fast") as db:
            table.measure(IN_BULK, Trial(db, inputs, scratch))
        with fresh_system("bulk", quiet=True) as system:
            measure_served(table, IN_BULK, system, inputs, scratch)


def main():
    check_that_nothing_lacks_a_row()
    harness.print_machine()
    harness.WORK.mkdir(parents=True, exist_ok=True)
    databases, bulk, others, counts = Table(), Table(), Table(), []
    for scale in SCALES:
        with tempfile.TemporaryDirectory(dir=harness.WORK) as folder:
            inputs = inputs_of(scale, scratch := Path(folder))
            counts.append(measure_databases(databases, scale, inputs, scratch))
            measure_bulk(bulk, inputs, scratch)
            if scale == SCALES[0]:
                with harness.one_core(), garosu.open(scratch / "source") as db:
                    others.measure(OF_ONE_SIZE, Trial(db, inputs, scratch))
    print(METHOD)
    databases.print(
        f"On a database of {counts[0]:,} captures, and under it one of {counts[1]:,}:", ON_A_DATABASE
    )
    bulk.print(
        f"On {PHOTOS} photos, {FOOTPRINTS} footprints or one small panorama, and under it ten times as many:",
        IN_BULK,
    )
    others.print("With only one size:", OF_ONE_SIZE)


if __name__ == "__main__":
    main()
