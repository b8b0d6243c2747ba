"""Accuracy and query time on the real sets, beside the peers that GAROSU_PEERS runs."""

import json
import os
import shlex
import subprocess

import harness
from harness import SETS

from garosu.captures.gather import read_queries
from garosu.evaluation.scoring import score
from garosu.evaluation.trials import run_trials

PEERS = ("sift-faiss", "dinov2-quick")


def measure(profile):
    buildings = harness.data() / "buildings"
    strangers = read_queries(buildings / "strangers/queries.csv")
    rows, pooled = [], []
    for name in SETS:
        database, queries = harness.real_set(profile, name), read_queries(buildings / name / "queries.csv")
        # This also loads the kernels and the model, before anything is timed.
        answered = score(run_trials(database, strangers, use_gps=False)).strangers_answered
        with harness.one_core():
            trials = run_trials(database, queries, use_gps=False)
        pooled += trials
        rows.append(row(profile, name, trials, f"{answered} of {len(strangers)}"))
        if any(query.position for query in queries):
            rows.append(row(profile, f"{name}, with GPS", run_trials(database, queries)))
    rows.append(row(profile, "all three", pooled))
    synthetic = read_queries(harness.district(2) / "queries.csv")
    rows.append(
        row(profile, "synthetic, with GPS", run_trials(harness.district_database(profile, 2), synthetic))
    )
    return rows, score(pooled)


def row(profile, name, trials, strangers=""):
    s = score(trials)
    return profile, name, s.recall_at_1, s.recall_at_5, s.answered, s.wrong, s.settled_by_geometry, strangers


def run_peer(name):
    sets = [str(harness.data() / "buildings" / folder) for folder in SETS]
    command = [*shlex.split(os.environ["GAROSU_PEERS"]), name, *sets]
    with harness.one_core():
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def main():
    harness.print_machine()
    ours = {profile: measure(profile) for profile in ("default", "fast")}
    header = (
        "profile",
        "set",
        "recall@1",
        "recall@5",
        "answered",
        "wrong",
        "settled by geometry",
        "strangers named",
    )
    harness.print_table("Accuracy", header, [row for rows, _ in ours.values() for row in rows])

    peers = {name: run_peer(name) for name in PEERS} if os.environ.get("GAROSU_PEERS") else {}
    rows = [
        (
            profile,
            s.recall_at_1,
            s.answered,
            f"{s.median_ms:.1f} / {s.mean_ms:.1f} / {s.p95_ms:.1f}",
            *(
                f"{p['median_ms'] / s.median_ms:.1f}x / {p['mean_ms'] / s.mean_ms:.1f}x"
                for p in peers.values()
            ),
        )
        for profile, (_, s) in ours.items()
    ]
    for name, p in peers.items():
        rows.append(
            (
                name,
                p["recall@1"],
                p["answered"],
                f"{p['median_ms']:.0f} / {p['mean_ms']:.0f}",
                *[""] * len(peers),
            )
        )
    header = "", "recall@1", "answered", "ms: median / mean / p95", *(f"against {name}" for name in peers)
    harness.print_table("One core, from JPEG file to answer", header, rows)


if __name__ == "__main__":
    main()
