"""The two synthetic districts, and what is extracted from the small one."""

import pickle
from dataclasses import replace
from functools import cache

import harness

import garosu
from garosu.atomic import write_whole
from garosu.captures.gather import read_queries
from garosu.parallel import map_in_order
from garosu.synthetic.district import DistrictOptions, write_district

# Frozen. It was settled on the small district, by the recall of plain PS alone.
_HARD = DistrictOptions(least_steepness_deg=40, steepness_deg=80, zoom=3, occluders=5)
SMALL, FULL = "paper-small", "paper-full"
OPTIONS = {
    SMALL: replace(_HARD, seed=3, panoramas=150, queries=171),
    FULL: replace(_HARD, seed=4, panoramas=1075, queries=624),
}


@cache
def folder_of(name):
    write_district(harness.WORK / name, OPTIONS[name])
    return harness.WORK / name


def queries_of(name):
    return read_queries(folder_of(name) / "queries.csv")


def panoramas_of(name):
    return garosu.gather([folder_of(name) / "panoramas.csv"])


def buildings_of(name):
    return garosu.read_site(folder_of(name) / "buildings.geojson").buildings


def for_each_small_panorama(kind, extract):
    """`extract(capture, buildings)` of each. Those that an earlier run finished are read back."""
    buildings = buildings_of(SMALL)

    def once(capture):
        path = harness.database_path("paper", f"{SMALL}-{kind}") / f"{capture.id}.pickle"
        if not path.exists():
            write_whole(path, pickle.dumps(extract(capture, buildings)))
        return pickle.loads(path.read_bytes())

    return list(map_in_order(once, panoramas_of(SMALL)))
