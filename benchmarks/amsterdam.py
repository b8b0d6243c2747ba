"""Leaves each of five real panoramas out in turn, and queries with its views."""

import tempfile
from collections import Counter

import cv2
import harness
import numpy as np

import garosu
from garosu.captures.images import open_picture
from garosu.captures.panorama import resolve_pose
from garosu.captures.sphere import rotate, world_from_camera
from garosu.captures.views import PlacedPanorama, ViewOptions, cut_views

VIEWS = ViewOptions()
# A wall counts as seen by another panorama if this share of the view's facade points is.
SEEN_SHARE = 0.5
OUTCOMES = ("right", "another building in the view", "a building not in the view", "unknown")


class Panorama:
    def __init__(self, capture, buildings):
        self.capture, picture = capture, open_picture(capture.image)
        self.pose = resolve_pose(capture, picture)
        self.placed = PlacedPanorama(picture, self.pose, buildings)
        self.views = cut_views(picture, self.pose, buildings).views

    def facade_points(self, view, building_id):
        """Metres east, north and up of the camera."""
        xy = np.argwhere(view.masks[building_id])[::499, ::-1].astype(np.float32)
        rays = rotate(VIEWS.camera.rays(*xy.T), world_from_camera(view.yaw_deg, view.pitch_deg))
        return rays * view.depth_m(xy)[:, None]

    def sees(self, points, source):
        east, north = self.pose.position.offsets_m(source.pose.position.lat, source.pose.position.lon)
        points = points + np.array([east, north, source.pose.altitude_m - self.pose.altitude_m])
        distances = np.linalg.norm(points, axis=1)
        _, hit_at = self.placed.scene.cast((points / distances[:, None]).astype(np.float32))
        return np.mean(np.abs(hit_at - distances) < 0.5) >= SEEN_SHARE


def leave_one_out(profile, site, panoramas):
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder, garosu.create(folder, profile) as database:
        database.import_site(site)
        database.add([panorama.capture for panorama in panoramas])
        for left_out in panoramas:
            database.remove_captures(left_out.capture.image.name)
            for view in left_out.views:
                direction = VIEWS.camera, view.yaw_deg, view.pitch_deg
                truth = max(view.masks, key=lambda building_id: view.masks[building_id].sum())
                points = left_out.facade_points(view, truth)
                is_seen = any(other.sees(points, left_out) for other in panoramas if other is not left_out)
                photo = cv2.imencode(".jpg", left_out.placed.rgb(*direction)[..., ::-1])[1].tobytes()
                named = database.recognize(photo).building_id
                in_view = named in left_out.placed.masks(*direction)
                counts[
                    is_seen, OUTCOMES[3 if named is None else 0 if named == truth else 1 if in_view else 2]
                ] += 1
            database.add(left_out.capture)
    return counts


def main():
    folder = harness.data() / "panoramas/amsterdam"
    site = garosu.read_site(folder / "buildings.geojson")
    captures = garosu.gather([folder / "poses.csv"], garosu.GatherOptions(altitude_column="z_nap_m"))
    panoramas = [panorama for capture in captures if (panorama := Panorama(capture, site.buildings)).views]
    rows = []
    for profile in ("default", "fast"):
        counts = leave_one_out(profile, site, panoramas)
        for is_seen in (True, False):
            wall = "seen by another panorama" if is_seen else "seen by no other"
            rows.append((profile, wall, *(counts[is_seen, outcome] for outcome in OUTCOMES)))
    harness.print_table(f"{len(panoramas)} panoramas, each left out", ("profile", "wall", *OUTCOMES), rows)


if __name__ == "__main__":
    main()
