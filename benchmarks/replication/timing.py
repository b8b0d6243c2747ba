"""Every time in the report, from one run on one core."""

import time
from contextlib import nullcontext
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


def measure(chosen_profiles, busy, photos):
    """On a `busy` machine the clock is the thread's processor time, which leaves out waiting for a core."""

    def record(name, trials):
        results.write("timing", name, results.summary(trials) | {"busy": busy})

    with harness.one_core(), patch("time.perf_counter", time.thread_time) if busy else nullcontext():
        for profile in chosen_profiles:
            pooled = [trial for trials in profiles.real_trials(profile).values() for trial in trials]
            record(f"{profile}, {profiles.POOLED}", pooled)
            for use_gps in True, False:
                trials = run_trials(profiles.full_database(profile), _some(FULL, PROFILE_PHOTOS), use_gps)
                record(profiles.name_at_full_size(profile, use_gps), trials)
        if "paper" in chosen_profiles:
            stack = variants.database_of(variants.PER_BUILDING.options).stack
            results.write(
                "timing", "faiss", against_faiss(stack, _some(SMALL, FAISS_PHOTOS)) | {"busy": busy}
            )
            for variant in variants.VARIANTS:
                record(variant.name, variants.trials_of(variant, _some(SMALL, photos)))
