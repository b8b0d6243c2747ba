"""The three profiles: at the paper's size, and on the real sets."""

from functools import cache

import harness

from garosu.captures.gather import read_queries
from garosu.evaluation.trials import run_trials
from replication import districts, results
from replication.districts import FULL

PROFILES = ("paper", "fast", "default")
POOLED = "all three"


@cache
def full_database(profile):
    return harness.learn_district(profile, districts.folder_of(FULL))


def real_queries(name):
    return read_queries(harness.data() / "buildings" / name / "queries.csv")


def real_trials(profile):
    """By set, without GPS."""
    return {
        name: run_trials(harness.real_set(profile, name), real_queries(name), use_gps=False)
        for name in harness.SETS
    }


def name_at_full_size(profile, use_gps):
    return f"{profile}, {'R 60' if use_gps else 'no GPS'}"


def measure_on_real_sets(profile):
    if results.is_missing(f"{profile}, {POOLED}"):
        pooled = []
        for name, trials in real_trials(profile).items():
            trials += run_trials(harness.real_set(profile, name), real_queries("strangers"), use_gps=False)
            results.write("accuracy", f"{profile}, {name}", results.summary(trials))
            pooled += trials
        results.write("accuracy", f"{profile}, {POOLED}", results.summary(pooled))


def measure_at_full_size(profile):
    for use_gps in True, False:
        if results.is_missing(name := name_at_full_size(profile, use_gps)):
            trials = run_trials(full_database(profile), districts.queries_of(FULL), use_gps)
            stack = harness.index_of(profile, FULL).stack()
            size = sum(part.segment.size_bytes for part in stack.parts) / len(stack)
            results.write(
                "accuracy", name, results.summary(trials) | {"descriptors": len(stack), "bytes": size}
            )
