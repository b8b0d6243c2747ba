"""Times each operation through Python and the command line, at two sizes of database and of photo."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
from PIL import Image

import garosu

COPIES = 10
COMMAND = Path(sys.executable).with_name("garosu")


def run(*words):
    subprocess.run([COMMAND, *map(str, words)], check=True, capture_output=True)


def measure(path, photos, large_photo, heic, scratch):
    database, archive = garosu.open(path), scratch / "export.zip"
    database.recognize(photos[0])

    def add(number):
        database.add(garosu.Capture(photos[number], "new", id=f"new-{number}"))

    def reopen(_):
        with garosu.open(path) as fresh:
            fresh.recognize(photos[0])

    operations = {
        "Python: recognize": (lambda n: database.recognize(photos[n]), len(photos)),
        "Python: recognize a 12-megapixel JPEG": (lambda _: database.recognize(large_photo), 9),
        "Python: recognize a 12-megapixel HEIC": (lambda _: database.recognize(heic), 3),
        "Python: open, and recognize once": (reopen, 5),
        "Python: add one photo": (add, 20),
        "Python: remove one": (lambda n: database.remove_captures(f"new-{n}"), 20),
        "Python: export": (lambda _: database.export(archive), 1),
        "Python: import": (lambda _: garosu.import_database(archive, scratch / f"{path.name} again"), 1),
        "garosu query": (lambda n: run("query", "--db", path, photos[n]), 15),
        "garosu add": (lambda n: run("add", "--db", path, photos[n], "--building", "new"), 3),
        "garosu remove": (lambda n: run("remove", "--db", path, "--capture", photos[n].name), 3),
        "garosu list": (lambda _: run("list", "--db", path), 3),
        "garosu info": (lambda _: run("info", "--db", path), 3),
    }
    with harness.one_core():
        return {name: harness.times_ms(work, repeats) for name, (work, repeats) in operations.items()}


def main():
    harness.print_machine()
    buildings = harness.data() / "buildings"
    photos = sorted((buildings / "timisoara/queries").glob("*.jpg"))
    distractors = garosu.gather([buildings / "distractors/references.csv"])
    references = garosu.gather([buildings / "timisoara/references.csv"])
    harness.WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=harness.WORK) as folder:
        scratch = Path(folder)
        large_photo, heic = scratch / "large.jpg", scratch / "large.heic"
        enlarged = Image.open(photos[1]).resize((2600, 4624), Image.Resampling.BICUBIC)
        # With a sensor's noise, since decoding takes time by the byte.
        noisy = np.random.default_rng(0).normal(enlarged, 3).clip(0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(large_photo, quality=92)
        import pillow_heif

        pillow_heif.from_pillow(Image.fromarray(noisy)).save(
            heic, quality=50, enc_params={"preset": "ultrafast"}
        )

        columns = {}
        for copies in (1, COPIES):
            captures = references + [
                replace(c, id=f"{c.building_id}/{n}", building_id=f"{c.building_id}/{n}")
                for n in range(copies)
                for c in distractors
            ]
            with garosu.create(scratch / str(copies), "fast") as database:
                bulk = harness.times_ms(lambda _: database.add(captures), 1) / len(captures)  # noqa: B023
            found = measure(scratch / str(copies), photos, large_photo, heic, scratch)
            columns[f"{len(captures):,} photos"] = {"Python: bulk add on all cores, each": bulk, **found}
    small, large = columns.values()
    harness.print_table(
        "Profile fast, one core, no GPS. ms: median / mean / p95",
        ("", *columns, "ratio"),
        [
            (name, *map(harness.spread, pair), f"{np.median(pair[1]) / np.median(pair[0]):.1f}x")
            for name in small
            if (pair := (small[name], large[name]))
        ],
    )


if __name__ == "__main__":
    main()
