"""The time and memory that adding panoramas takes, beside py360convert with OpenCV's SIFT."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import harness
import numpy as np
import py360convert

import garosu
from garosu.captures.views import ViewOptions
from garosu.synthetic.district import DistrictOptions, write_district

REPEATS = 5
LARGE_SITE = 100_000
LONG_LOAD = 240


def peer(capture):
    """In grey, like `fast`, which also spares it two thirds of its resampling."""
    panorama, sift = cv2.imread(str(capture.image), cv2.IMREAD_GRAYSCALE), cv2.SIFT_create()
    for pitch, yaw in ViewOptions().directions_deg:
        sift.detectAndCompute(
            py360convert.e2p(panorama, 60, (yaw + 180) % 360 - 180, pitch, (640, 640)), None
        )


def add_times(database, capture, label):
    outcomes = database.add(replace(capture, id=f"{label} warm-up"))
    times = harness.times_ms(lambda n: database.add(replace(capture, id=f"{label} {n}")), REPEATS)
    return times, outcomes[0].info.views_kept


def write_boxes(path, boxes):
    """From (origin, west, south, east, north), in metres."""
    features = []
    for number, (origin, west, south, east, north) in enumerate(boxes):
        lat, lon = origin.degrees_at([west, east, east, west, west], [south, south, north, north, south])
        geometry = {"type": "Polygon", "coordinates": [np.column_stack([lon, lat]).tolist()]}
        properties = {"id": f"{path.stem}-{number}", "height": 25}
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def against_peer(name, capture, site, scratch):
    with harness.one_core():
        peer(capture)
        theirs = harness.times_ms(lambda _: peer(capture), REPEATS)
        rows = [(name, "py360convert and SIFT", 36, harness.spread(theirs), "")]
        for profile in ("fast", "default"):
            with garosu.create(scratch / f"{name} {profile}", profile) as database:
                database.import_site(site)
                ours, views = add_times(database, capture, "one")
            rows.append(
                (name, profile, views, harness.spread(ours), f"{np.median(theirs) / np.median(ours):.3g}x")
            )
    return rows


def working_memory_mb():
    """Anonymous memory: mapped segments are the database, and the system can drop their pages."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) // 1024


def growth(capture, site, scratch):
    with garosu.create(scratch / "growing", "fast") as database:
        small = database.import_site(site).changes.added
        with harness.one_core():
            before, _ = add_times(database, capture, "small")
        memory = {}
        long_load = [replace(capture, id=str(number)) for number in range(LONG_LOAD)]
        database.add(long_load, lambda done, _: memory.update({done: working_memory_mb()}))
        thirds = [
            max(mb for done, mb in memory.items() if 3 * (done - 1) // LONG_LOAD == n) for n in range(3)
        ]

        cells = (divmod(number, 316) for number in range(LARGE_SITE))
        boxes = [(capture.position, 300 + 20 * x, 20 * y, 315 + 20 * x, 20 * y + 15) for x, y in cells]
        city = write_boxes(scratch / "city.geojson", boxes)
        import_ms = harness.times_ms(lambda _: database.import_site(city), 1)[0]
        with harness.one_core():
            after, _ = add_times(database, capture, "large")
    return [
        (f"ms a panorama, among {small} buildings", harness.spread(before)),
        (f"after {LONG_LOAD} more panoramas and {LARGE_SITE:,} more buildings", harness.spread(after)),
        ("peak MB of working memory in each third of that load", ", ".join(map(str, thirds))),
        ("seconds to import those buildings", f"{import_ms / 1e3:.0f}"),
    ]


def main():
    harness.print_machine()
    street = harness.WORK / "street-8000"
    write_district(street, DistrictOptions(seed=3, panoramas=2, queries=0, panorama_width=8000))
    synthetic, site = garosu.gather([street / "panoramas.csv"])[1], street / "buildings.geojson"
    real = garosu.gather([harness.data() / "panoramas/amsterdam/poses.csv"])[0]
    with tempfile.TemporaryDirectory(dir=harness.WORK) as folder:
        scratch = Path(folder)
        # Two walls of a street, since the real site has too few buildings to keep 24 views.
        walls = write_boxes(
            scratch / "walls.geojson", [(real.position, -80, y, 80, y + 10) for y in (8, -18)]
        )
        harness.print_table(
            "One 8000x4000 panorama on one core, from file to searchable",
            ("panorama", "", "views", "ms: median / mean / p95", "faster"),
            against_peer("synthetic", synthetic, site, scratch) + against_peer("real", real, walls, scratch),
        )
        harness.print_table("Growth (fast, synthetic)", ("", ""), growth(synthetic, site, scratch))


if __name__ == "__main__":
    main()
