"""Fits the weights of `garosu.search.confidence`, and measures the ones that are shipped.

The fit uses two real sets, an easy synthetic district, the same thinned out, and a steep one. A third
set and district are held out. Name profiles as arguments to do only those.
"""

import sys
from itertools import pairwise

import harness
import numpy as np
from replication import districts

from garosu.captures.gather import read_queries
from garosu.features.extractor import Extractor
from garosu.parallel import map_in_order
from garosu.search.cascade import Cascade, settle
from garosu.search.confidence import DISTRAT, FUSED, GEOMETRIC
from garosu.search.options import QueryOptions
from garosu.search.stack import Stack
from garosu.training.calibration import ABSENT_ODDS, cases_of, fit

SPARSE = ", sparse"
"""With every fifth panorama."""
FITTED = ("timisoara", "virginia", "district-1", "district-1" + SPARSE, districts.SMALL)
HELD_OUT = ("san-francisco", "district-2", "district-2" + SPARSE)
WEIGHTS = {
    "default": ("FUSED", ("learned",), FUSED),
    "fast": ("GEOMETRIC", ("geometry", "second_look"), GEOMETRIC),
    "paper": ("DISTRAT", ("geometry",), DISTRAT),
}
OPTIONS = QueryOptions()


def fitted_sets(profile):
    """The paper's method finds too little on the last two to learn from."""
    return FITTED[:-2] if profile == "paper" else FITTED


def gather_cases(profile, name):
    is_sparse, name = name.endswith(SPARSE), name.removesuffix(SPARSE)
    if name.startswith("district"):
        seed = int(name[-1])
        database, folder = harness.district_database(profile, seed), harness.district(seed)
    elif name == districts.SMALL:
        folder = districts.folder_of(name)
        database = harness.learn_district(profile, folder)
    else:
        database, folder = harness.real_set(profile, name), harness.data() / "buildings" / name
    index = harness.index_of(profile, name)
    left_out = {c.record.id for n, c in enumerate(database.captures()) if is_sparse and n % 5}
    stack = Stack([part.without(left_out) for part in index.stack().parts])
    look_alikes = [id_ for id_ in stack.descriptors_by_building() if not id_.startswith("other-")]
    queries = [query for query in read_queries(folder / "queries.csv") if query.building_id in look_alikes]
    cascade = Cascade(index.profile, Extractor(index.profile, index.tables), stack, stack)

    def ask(number):
        return list(cases_of(queries[number], cascade, stack, look_alikes, np.random.default_rng(number)))

    return [case for cases in map_in_order(ask, range(len(queries))) for case in cases]


def answered(cases, size):
    """Right and named with the building in; named with it out."""
    shares = []
    for is_present in (True, False):
        settled = [
            (c, settle(c.verdicts, OPTIONS)) for c in cases if (c.size, c.is_present) == (size, is_present)
        ]
        named = [v.confidence >= OPTIONS.min_confidence and c.is_right(v) == is_present for c, v in settled]
        shares.append(f"{np.mean(named):.2f}")
    return " / ".join(shares)


def reliability(cases):
    verdicts = [settle(case.verdicts, OPTIONS) for case in cases]
    confidence = np.array([verdict.confidence for verdict in verdicts])
    right = np.array([case.is_right(verdict) for case, verdict in zip(cases, verdicts, strict=True)])
    weights = np.array([case.weight for case in cases])
    bands = [(low < confidence) & (confidence <= high) for low, high in pairwise((0, 0.2, 0.5, 0.8, 0.95, 1))]
    return [
        " / ".join(f"{np.average(values[band], weights=weights[band]):.2f}" for values in (confidence, right))
        for band in bands
    ]


def main():
    profiles = sys.argv[1:] or list(WEIGHTS)
    cases = {p: {name: gather_cases(p, name) for name in fitted_sets(p) + HELD_OUT} for p in profiles}

    def pooled(profile, names):
        return [case for name in names for case in cases[profile][name]]

    for profile in profiles:
        name, stages, shipped = WEIGHTS[profile]
        print(name, "=", fit(pooled(profile, fitted_sets(profile)), stages, shipped))
    harness.print_table(
        "Shipped weights: right with the building in / named with it taken out",
        ("profile", "set", *(f"{count or 'all'} buildings" for count in ABSENT_ODDS)),
        [
            (profile, name + " (held out)" * (name in HELD_OUT), *(answered(found, n) for n in ABSENT_ODDS))
            for profile, by_set in cases.items()
            for name, found in by_set.items()
        ],
    )
    harness.print_table(
        "Held out: mean confidence / share right",
        ("profile", "to 0.2", "to 0.5", "to 0.8", "to 0.95", "to 1"),
        [(profile, *reliability(pooled(profile, HELD_OUT))) for profile in cases],
    )


if __name__ == "__main__":
    main()
