"""What the benchmarks share: their data, their databases, and timing on one core."""

import os
import platform
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import garosu
from garosu.features.extractor import fingerprint
from garosu.features.tables import tables_for
from garosu.profiles import PROFILES
from garosu.store.folder import Folder
from garosu.synthetic.district import DistrictOptions, write_district

WORK = Path(os.environ.get("GAROSU_BENCH_WORK", Path(__file__).parent / ".work"))
SETS = ("san-francisco", "timisoara", "virginia")


def data():
    if not os.environ.get("GAROSU_DATA"):
        sys.exit("Set GAROSU_DATA to the folder of real data: see docs/benchmarks.md")
    return Path(os.environ["GAROSU_DATA"])


def database_path(profile, name):
    """Kept between runs, for as long as the extractor and its tables stay the same."""
    return WORK / f"{profile}-{fingerprint(PROFILES[profile], tables_for(PROFILES[profile]).read())}" / name


def real_set(profile, name):
    """A set's references, and the distractors."""
    buildings = data() / "buildings"
    archive = database_path(profile, "distractors.zip")
    if not archive.exists():
        with garosu.create(database_path(profile, "distractors"), profile) as distractors:
            distractors.add(garosu.gather([buildings / "distractors/references.csv"]))
            distractors.export(archive)
    if not database_path(profile, name).exists():
        garosu.import_database(archive, database_path(profile, name))
    database = garosu.open(database_path(profile, name))
    database.add(garosu.gather([buildings / name / "references.csv"]))
    return database


def district(seed):
    """A synthetic district of 48 panoramas and 120 queries."""
    folder = WORK / f"district-{seed}"
    write_district(folder, DistrictOptions(seed=seed, panoramas=48, queries=120))
    return folder


def district_database(profile, seed):
    return learn_district(profile, district(seed))


def learn_district(profile, folder):
    database = garosu.create(database_path(profile, folder.name), profile)
    database.import_site(folder / "buildings.geojson")
    database.add(garosu.gather([folder / "panoramas.csv"]))
    return database


def index_of(profile, name):
    """For measures that the public API does not give."""
    return Folder(database_path(profile, name)).index()


@contextmanager
def one_core():
    """Child processes inherit it."""
    cores, threads = os.sched_getaffinity(0), cv2.getNumThreads()
    os.sched_setaffinity(0, {max(cores)})
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, cores)
        cv2.setNumThreads(threads)


def times_ms(work, repeats):
    times = []
    for number in range(repeats):
        start = time.perf_counter()
        work(number)
        times.append(1e3 * (time.perf_counter() - start))
    return np.array(times)


def spread(times):
    """Median, mean and p95."""
    return " / ".join(f"{ms:,.1f}" for ms in (np.median(times), np.mean(times), np.percentile(times, 95)))


def markdown_table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "".join(
        f"| {' | '.join(f'{c:.3f}' if isinstance(c, float) else str(c) for c in row)} |\n" for row in lines
    )


def print_table(title, header, rows):
    print(f"\n{title}\n\n{markdown_table(header, rows)}", end="", flush=True)


def print_machine():
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    features, python = get_host_cpu_features(), platform.python_version()
    vectors = [name for name in ("avx2", "avx512f", "avxvnni", "avx512vnni", "neon") if features.get(name)]
    print(f"{get_host_cpu_name()} ({', '.join(vectors)}), {os.cpu_count()} cores, Python {python}")
