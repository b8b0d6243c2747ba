"""Every time in the report, from one run on one core."""

import gc
import time
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import harness
import numpy as np

from garosu.evaluation.trials import run_trials
from replication import districts, profiles, results, variants
from replication.districts import FULL, SMALL
from replication.matching import against_faiss

PHOTOS = 50
"""As the paper timed."""
PROFILE_PHOTOS = 150
"""A cascade's time varies far more from photo to photo."""
FAISS_PHOTOS = 5


def _some(name, count):
    queries = districts.queries_of(name)
    return [queries[number] for number in np.random.default_rng(0).permutation(len(queries))[:count]]


@contextmanager
def _measuring(busy):
    """On a `busy` machine the clock is the thread's processor time, which leaves out waiting for a core."""
    with harness.one_core(), patch("time.perf_counter", time.thread_time) if busy else nullcontext():
        yield lambda name, result: results.write("timing", name, result | {"busy": busy})


def time_variants(busy, photos):
    with _measuring(busy) as record:
        stack = variants.database_of(variants.PER_BUILDING.options).stack
        # Or the collector would walk every variant's descriptors, during one variant's query.
        gc.freeze()
        record("faiss", against_faiss(stack, _some(SMALL, FAISS_PHOTOS)))
        for variant in variants.VARIANTS:
            record(variant.name, results.summary(variants.trials_of(variant, _some(SMALL, photos))))


def time_profile(profile, busy):
    # First, so that whatever is still to be rendered or added gets every core.
    database = profiles.full_database(profile)
    with _measuring(busy) as record:
        pooled = [trial for trials in profiles.real_trials(profile).values() for trial in trials]
        record(f"{profile}, {profiles.POOLED}", results.summary(pooled))
        for use_gps in True, False:
            trials = run_trials(database, _some(FULL, PROFILE_PHOTOS), use_gps)
            record(profiles.name_at_full_size(profile, use_gps), results.summary(trials))
