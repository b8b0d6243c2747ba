"""Each measurement is a small file, so that a run resumes and the report needs no work."""

import json
import sys
from dataclasses import asdict

import harness

from garosu.atomic import write_whole
from garosu.evaluation.scoring import RANKS, score

FOLDER = harness.database_path("paper", "results")


def _path(step, name):
    return FOLDER / step / f"{name}.json"


def read(step, name):
    """None if it has not been measured."""
    return json.loads(path.read_bytes()) if (path := _path(step, name)).exists() else None


def write(step, name, value):
    write_whole(_path(step, name), json.dumps(value).encode())
    print(f"Measured {step}: {name}", file=sys.stderr, flush=True)


def is_missing(name):
    return read("accuracy", name) is None


def summary(trials):
    """With each query's own result, so that two methods can be compared on the same photos."""
    return asdict(score(trials)) | {
        "buildings": [trial.query.building_id for trial in trials],
        "hits": [[trial.has_view_in_top(rank) for trial in trials] for rank in RANKS],
    }
