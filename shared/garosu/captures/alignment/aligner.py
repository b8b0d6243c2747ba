"""From a panorama and the buildings around it to what should be done about its pose."""

from collections.abc import Sequence
from dataclasses import replace

from garosu.captures.alignment.evidence import UPPER_HALF, read_evidence
from garosu.captures.alignment.search import best_match
from garosu.captures.alignment.verdict import judge
from garosu.captures.capture import Alignment, Pose
from garosu.captures.images import Picture
from garosu.captures.views import PlacedPanorama
from garosu.site.building import Building
from garosu.site.scene import local_ground_m

# From a hand to the roof of a van.
_USUAL_HEIGHTS_M = (1.0, 4.0)


def align(picture: Picture, pose: Pose, buildings: Sequence[Building], colour: bool = False) -> Alignment:
    """Give it the `DecodedOnce` and the `colour` that `cut_views` will get, and they share one decode."""
    panorama = PlacedPanorama(picture, pose, buildings)
    if not panorama.scene.buildings:
        return Alignment("unsure")
    match = best_match(read_evidence(*panorama.overview(UPPER_HALF, colour)), panorama.scene.triangles)
    alignment = judge(match, may_lift=not _is_height_known(pose, buildings))
    return _with_pose(alignment, pose, buildings) if alignment.status == "aligned" else alignment


def _is_height_known(pose: Pose, buildings: Sequence[Building]) -> bool:
    """A usual height above flat ground is better known than the heights of a site's roofs."""
    is_usual = pose.altitude_m is None and _USUAL_HEIGHTS_M[0] <= pose.camera_height_m <= _USUAL_HEIGHTS_M[1]
    return is_usual and not any(building.has_elevation for building in buildings)


def _with_pose(offset: Alignment, given: Pose, buildings: Sequence[Building]) -> Alignment:
    pose = given.changed(east_m=offset.east_m, north_m=offset.north_m, turn_deg=offset.turn_deg)
    if given.altitude_m is not None:
        pose = replace(pose, altitude_m=given.altitude_m + offset.up_m)
    elif offset.up_m:
        # A camera height counts from the ground where the camera now stands.
        rise_m = local_ground_m(pose.position, buildings) - local_ground_m(given.position, buildings)
        pose = replace(pose, camera_height_m=given.camera_height_m + offset.up_m - rise_m)
    return replace(offset, pose=pose)
