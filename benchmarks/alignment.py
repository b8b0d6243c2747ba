"""What automatic alignment does to good and to disturbed poses, and how much recall it wins back."""

import tempfile
import time
from collections import Counter
from dataclasses import replace

import harness
import numpy as np
from replication import districts

import garosu
from garosu.captures.alignment.aligner import align
from garosu.captures.decoded import DecodedOnce
from garosu.captures.gather import read_queries
from garosu.captures.images import open_picture
from garosu.captures.panorama import resolve_pose
from garosu.evaluation.scoring import score
from garosu.evaluation.trials import run_trials

OFF_M, OFF_DEG = 3, 5
STATUSES = ("aligned", "fits", "unsure", "misfit")
POSE_HEADER = ("", *STATUSES, "degrees off: median / most", "metres off: median / most", "made worse", "ms")


def disturbed(captures, off_m, off_deg):
    """Each by exactly that much, in a direction of its own."""
    random = np.random.default_rng(0)
    return [
        replace(
            capture,
            position=capture.position.moved(off_m * np.sin(bearing), off_m * np.cos(bearing)),
            heading_deg=(capture.heading_deg + off_deg * random.choice([-1, 1])) % 360,
        )
        for capture, bearing in zip(captures, random.uniform(0, 2 * np.pi, len(captures)), strict=True)
    ]


def errors(pose, truth):
    """In degrees, and in metres on the map."""
    east_m, north_m = truth.position.offsets_m(pose.position.lat, pose.position.lon)
    return abs((pose.heading_deg - truth.heading_deg + 180) % 360 - 180), np.hypot(east_m, north_m)


def pose_rows(truths, trials):
    """`trials` has captures and buildings by name. A time leaves out the decode, which the views share."""
    results = {name: [] for name in trials}
    for number, truth in enumerate(truths):
        picture = DecodedOnce.of(open_picture(truth.image))
        for rank, (name, (captures, buildings)) in enumerate(trials.items()):
            given = resolve_pose(captures[number], picture)
            if rank == 0:
                align(picture, given, buildings)
            start = time.process_time()
            alignment = align(picture, given, buildings)
            ms = 1e3 * (time.process_time() - start)
            before, after = errors(given, truth), errors(alignment.pose or given, truth)
            results[name].append((alignment, *after, any(np.subtract(after, before) > 1e-6), ms))
    return [pose_row(name, *zip(*rows, strict=True)) for name, rows in results.items()], results


def pose_row(name, alignments, degrees, metres, is_worse, ms):
    counts = Counter(alignment.status for alignment in alignments)
    spreads = (f"{np.median(values):.2f} / {max(values):.2f}" for values in (degrees, metres))
    return name, *(counts[status] for status in STATUSES), *spreads, sum(is_worse), f"{np.mean(ms):.0f}"


def with_heights(buildings, height_of):
    return [
        replace(b, vertices=b.vertices * np.float32([1, 1, height_of(top := b.vertices[:, 2].max()) / top]))
        for b in buildings
    ]


def synthetic_poses(folder):
    good, site = (
        garosu.gather(folder / "panoramas.csv"),
        garosu.read_site(folder / "buildings.geojson").buildings,
    )
    off, random = disturbed(good, OFF_M, OFF_DEG), np.random.default_rng(0)
    sites = {
        "": site,
        ", heights off by 20%": with_heights(site, lambda height_m: height_m * random.normal(1, 0.2)),
        ", all heights 10 m": with_heights(site, lambda _: 10),
    }
    trials = {
        f"{poses}{flaw}": (captures, buildings)
        for flaw, buildings in sites.items()
        for poses, captures in (("Good", good), ("Disturbed", off))
    }
    trials |= {"Backwards": (disturbed(good, 0, 180), site), "20 m off": (disturbed(good, 20, 0), site)}
    harness.print_table(f"{len(good)} synthetic panoramas", POSE_HEADER, pose_rows(good, trials)[0])


def real_poses():
    folder = harness.data() / "panoramas/amsterdam"
    site = garosu.read_site(folder / "buildings.geojson").buildings
    every = garosu.gather(folder / "poses.csv", garosu.GatherOptions(altitude_column="z_nap_m"))
    given = [
        c for c in every if np.hypot(*c.position.offsets_m(site[0].origin.lat, site[0].origin.lon)) < 200
    ]
    trials = {"As published": (given, site)}
    for turn_deg in (OFF_DEG, -OFF_DEG):
        trials[f"Turned by {turn_deg:+}°"] = (
            [replace(c, heading_deg=c.heading_deg + turn_deg) for c in given],
            site,
        )
    trials["Disturbed"] = disturbed(given, OFF_M, OFF_DEG), site
    rows, results = pose_rows(given, trials)
    harness.print_table(f"{len(given)} real panoramas", POSE_HEADER, rows)
    for capture, (alignment, *_) in zip(given, results["As published"], strict=True):
        if alignment.up_m:
            print(f"\nThe height of {capture.image.name} changes by {alignment.up_m:+.2f} m")


def recall(folder):
    good, queries = garosu.gather(folder / "panoramas.csv"), read_queries(folder / "queries.csv")
    off = disturbed(good, OFF_M, OFF_DEG)
    runs = {"Good": (good, False), "Disturbed": (off, False), "Disturbed, then aligned": (off, True)}
    measures = {}
    for name, (captures, may_align) in runs.items():
        with tempfile.TemporaryDirectory(dir=harness.WORK) as path, garosu.create(path, "fast") as database:
            database.import_site(folder / "buildings.geojson")
            database.add([replace(capture, align=may_align) for capture in captures])
            scores = score(run_trials(database, queries))
        measures[name] = np.array([scores.recall_at_1, scores.answered, scores.wrong])
    at_best, at_worst, aligned = (values[:2] for values in measures.values())
    won = [
        f"{w / lost:.0%}" if lost else "none lost"
        for w, lost in zip(aligned - at_worst, at_best - at_worst, strict=True)
    ]
    rows = [(name, *values.tolist()) for name, values in measures.items()] + [("Won back", *won, "")]
    title = f"{folder.name}: {len(good)} synthetic panoramas, {len(queries)} queries, fast"
    harness.print_table(title, ("poses", "recall@1", "right and named", "named wrongly"), rows)


def main():
    harness.print_machine()
    with harness.one_core():
        real_poses()
        synthetic_poses(harness.district(1))
    recall(harness.district(1))
    recall(districts.folder_of(districts.SMALL))


if __name__ == "__main__":
    main()
