"""`preview` and `pose`: checking and correcting a pose by eye."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import garosu
from garosu import Capture, InputError, Pose
from garosu_services.cli import alignment, flags
from garosu_services.cli.console import check_picture_name, counted, save_picture, say

_Heading = Annotated[float | None, Option("--heading", metavar="DEG", help="Clockwise from true north.")]
_Turn = Annotated[float, Option("--turn", metavar="DEG", help="Added to the heading.")]
_Pitch = Annotated[float | None, Option("--pitch", metavar="DEG", help="Positive looks up.")]
_Roll = Annotated[float | None, Option("--roll", metavar="DEG", help="Positive has the right side down.")]
_East = Annotated[float, Option("--east", metavar="M", help="Move the camera east.")]
_North = Annotated[float, Option("--north", metavar="M", help="Move the camera north.")]
_Altitude = Annotated[float | None, Option("--altitude", metavar="M", help="In the site's datum.")]
_Height = Annotated[float | None, Option("--camera-height", metavar="M", help="Above the site's ground.")]


def preview(
    panorama: Annotated[
        str, Argument(metavar="CAPTURE | IMAGE", help="A stored panorama's id or file name, or any file.")
    ],
    db: flags.Db,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT.png")] = Path("preview.png"),
    width: Annotated[int, Option(metavar="PX")] = 2048,
    lat: flags.Lat = None,
    lon: flags.Lon = None,
    east: _East = 0,
    north: _North = 0,
    heading: _Heading = None,
    turn: _Turn = 0,
    pitch: _Pitch = None,
    roll: _Roll = None,
    altitude: _Altitude = None,
    camera_height: _Height = None,
) -> None:
    """Draw the buildings' masks over a panorama. It takes the flags of `pose`, and stores nothing."""
    check_picture_name(out)
    if out.resolve() == Path(panorama).resolve():
        raise InputError(out, "the preview would overwrite the panorama")
    position = flags.position_of(lat, lon)
    with garosu.open(db) as database:
        target = (
            Capture(panorama, position=position, heading_deg=heading)
            if Path(panorama).is_file()
            else panorama
        )
        start = database.pose_of(target)
        tried = start.changed(position, east, north, heading, turn, pitch, roll, altitude, camera_height)
        save_picture(out, database.preview(target, tried, width))
        stored = database.capture(target).record if isinstance(target, str) and tried == start else None
    say(f"Wrote {out}: {_in_words(tried)}")
    if stored:
        say(alignment.in_full(stored))


def pose(
    capture: Annotated[str, Argument(metavar="CAPTURE", help="A stored panorama's id or file name.")],
    db: flags.Db,
    lat: flags.Lat = None,
    lon: flags.Lon = None,
    east: _East = 0,
    north: _North = 0,
    heading: _Heading = None,
    turn: _Turn = 0,
    pitch: _Pitch = None,
    roll: _Roll = None,
    altitude: _Altitude = None,
    camera_height: _Height = None,
    model: flags.Model = None,
) -> None:
    """Correct a stored panorama's position and attitude. With no flags, print them."""
    position = flags.position_of(lat, lon)
    with garosu.open(db, model=model) as database:
        old = database.pose_of(capture)
        new = old.changed(position, east, north, heading, turn, pitch, roll, altitude, camera_height)
        info = database.capture(capture) if new == old else database.correct_pose(capture, new)
    say(f"{info.record.id}: {_in_words(new)}")
    say(alignment.in_full(info.record))
    say(f"{counted(info.views_kept, 'view')} kept" + (f": {info.note}" if info.note else ""))


def _in_words(pose: Pose) -> str:
    height = f"{pose.camera_height_m:g} m above the ground"
    return (
        f"at {pose.position.lat:.7f}, {pose.position.lon:.7f}, "
        f"{height if pose.altitude_m is None else f'altitude {pose.altitude_m:g} m'}; "
        f"heading {pose.heading_deg:.2f}, pitch {pose.pitch_deg:z.2f}, roll {pose.roll_deg:z.2f}"
    )
