"""Whether an image is a panorama, and where it was taken."""

from garosu.captures.capture import Capture, Pose
from garosu.captures.images import Picture
from garosu.errors import InputError

# Stitchers round their sizes, and some trim a few rows.
_ASPECT_TOLERANCE = 0.05


def resolve_pose(capture: Capture, picture: Picture) -> Pose:
    """The capture's own values, and the image's metadata for those that it leaves out."""
    metadata = picture.metadata
    width, height = picture.size
    if metadata.crop is None and abs(width / height / 2 - 1) > _ASPECT_TOLERANCE:
        raise InputError(
            picture.name,
            f"is no panorama: {width}x{height} is not 2:1, and no GPano tags place it on a sphere. "
            "A photo needs a building_id in its table, or --building",
        )
    position = capture.position or metadata.position
    if position is None:
        raise InputError(
            picture.name, "the panorama has no position. List it in a table with lat and lon columns"
        )
    if capture.heading_deg is None and metadata.heading_deg is None:
        raise InputError(
            picture.name,
            "the panorama has no heading. List it in a table with a heading column: "
            "the direction of its centre, in degrees clockwise from true north. "
            "--column heading=NAME reads a column of another name. A GoPro's constant 0 is not a heading",
        )
    return Pose(
        position,
        heading_deg=(_angle(capture.heading_deg, metadata.heading_deg) + capture.heading_offset_deg) % 360,
        pitch_deg=_angle(capture.pitch_deg, metadata.pitch_deg),
        roll_deg=_angle(capture.roll_deg, metadata.roll_deg),
        altitude_m=capture.altitude_m,
        camera_height_m=capture.camera_height_m,
    )


def _angle(given_deg: float | None, tagged_deg: float | None) -> float:
    return (tagged_deg or 0.0) if given_deg is None else given_deg
