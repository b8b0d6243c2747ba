"""Writes the sample of the current stored format. Run it once for each new format or extractor version."""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

import garosu
from garosu.features.extractor import EXTRACTOR_VERSION
from garosu.store.codec import FORMAT_VERSION
from garosu.synthetic.facades import draw_facade

HERE = garosu.Position(37.52, 127.02)


def jpeg(rgb):
    return cv2.imencode(".jpg", np.ascontiguousarray(rgb[..., ::-1]))[1].tobytes()


def footprint(building_id, west, south, east, north):
    lat, lon = HERE.degrees_at([west, east, east, west, west], [south, south, north, north, south])
    geometry = {"type": "Polygon", "coordinates": [np.column_stack([lon, lat]).tolist()]}
    return {"type": "Feature", "properties": {"id": building_id, "height": 12}, "geometry": geometry}


def fill(database, scratch):
    features = [footprint("north", -6, 16, 6, 26), footprint("gone", -3, -60, 3, -50)]
    (scratch / "site.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    database.import_site(scratch / "site.geojson")
    panorama = np.full((1000, 2000, 3), 200, np.uint8)
    panorama[330:550, 885:1115] = cv2.resize(draw_facade(1), (230, 220), interpolation=cv2.INTER_AREA)
    photo = cv2.resize(draw_facade(2), (480, 400), interpolation=cv2.INTER_AREA)
    taken = datetime(2026, 5, 1, tzinfo=UTC)
    database.add(
        [
            garosu.Capture(jpeg(photo), "photographed", id="photo", captured_at=taken),
            garosu.Capture(jpeg(photo[::-1]), "mistake", id="mistake"),
            garosu.Capture(jpeg(panorama), id="panorama", position=HERE, heading_deg=2, collection="drive"),
        ]
    )
    database.correct_pose("panorama", replace(database.pose_of("panorama"), heading_deg=0))
    database.edit_building("north", {"name": "North house"})
    database.remove_building("gone")
    database.remove_captures("mistake")


if __name__ == "__main__":
    target = Path(__file__).with_name(f"format-{FORMAT_VERSION}-extractor-{EXTRACTOR_VERSION}.tar.xz")
    if target.exists():
        sys.exit(f"{target.name} stands for users' data, and is never written again")
    with tempfile.TemporaryDirectory() as folder:
        with garosu.create(Path(folder) / "sample/db") as database:
            fill(database, Path(folder))
            database.export(Path(folder) / "sample/export.zip")
        shutil.make_archive(str(target).removesuffix(".tar.xz"), "xztar", Path(folder) / "sample")
