"""A district written out as the ordinary files that a city would have."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image

from garosu.atomic import write_whole
from garosu.errors import InputError
from garosu.parallel import Progress, map_in_order, no_progress
from garosu.synthetic.chance import stream
from garosu.synthetic.faces import join
from garosu.synthetic.layout import Layout, plan_layout
from garosu.synthetic.options import DistrictOptions
from garosu.synthetic.phone import as_if_by_phone
from garosu.synthetic.render import Shot, render
from garosu.synthetic.scenery import Scenery
from garosu.synthetic.shots import plan_panoramas, plan_queries

__all__ = ["DistrictOptions", "write_district"]

# Raise it when the same options come to give another district, so that no folder mixes the two.
_VERSION = 1
_MANIFEST = "district.json"
_TABLES = ("buildings.geojson", "queries.csv", "panoramas.csv")
_PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}
_FIRST_DRIVE = datetime(2024, 5, 6, 2, tzinfo=UTC)


def write_district(
    folder: Path,
    options: DistrictOptions = DistrictOptions(),
    on_progress: Progress = no_progress,
) -> None:
    """Renders what is missing from `folder`, telling `on_progress` how many images are done, of how many."""
    photos = _photos_in(options.textures) if options.textures else []
    _claim(folder, options, photos)
    panorama_names = [f"panoramas/p{i:04d}.jpg" for i in range(options.panoramas)]
    query_names = [f"queries/q{i:04d}.jpg" for i in range(options.queries)]
    # Planning hundreds of queries takes a minute.
    if all((folder / name).exists() for name in (*panorama_names, *query_names, *_TABLES)):
        return
    layout = plan_layout(options, photos)
    scenery = Scenery(layout)
    panoramas = dict(zip(panorama_names, plan_panoramas(layout, options), strict=True))
    queries = dict(zip(query_names, plan_queries(layout, scenery, options), strict=False))
    shots = panoramas | {name: query.shot for name, query in queries.items()}

    def write_image(name: str) -> None:
        shot = shots[name]
        faces = scenery.around(*shot.eye[:2], shot.traffic_seed)
        if query := queries.get(name):
            faces = join([faces, *(tree.faces() for tree in query.trees)])
            rgb = as_if_by_phone(render(faces, shot), stream(name, options.seed))
        else:
            rgb = render(faces, shot)
        file = io.BytesIO()
        Image.fromarray(rgb).save(file, "JPEG", quality=88)
        write_whole(folder / name, file.getvalue())

    missing = [name for name in shots if not (folder / name).exists()]
    on_progress(kept := len(shots) - len(missing), len(shots))
    for done, _ in enumerate(map_in_order(write_image, missing), kept + 1):
        on_progress(done, len(shots))
    # The tables come last, so that they never list an image that is not there.
    query_rows = [(name, q.lot.id, f"{q.fix.lat:.7f}", f"{q.fix.lon:.7f}") for name, q in queries.items()]
    tables = (
        _footprints(layout),
        _table("image building_id lat lon", query_rows),
        _pose_table(layout, panoramas),
    )
    for name, content in zip(_TABLES, tables, strict=True):
        write_whole(folder / name, content)


def _photos_in(folder: Path) -> list[Path]:
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _PHOTO_SUFFIXES)
    if not photos:
        raise InputError(folder, "is not a folder with JPEG, PNG or WebP images to use as textures")
    return photos


def _claim(folder: Path, options: DistrictOptions, photos: Sequence[Path]) -> None:
    """Records the options in a new folder, or checks that an old one was made with the same."""
    textures = [[photo.name, photo.stat().st_size] for photo in photos]
    wanted = asdict(options) | {"textures": textures, "version": _VERSION}
    manifest = folder / _MANIFEST
    if not manifest.exists():
        if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
            raise InputError(folder, "is neither empty nor a synthetic district; choose another folder")
        write_whole(manifest, json.dumps(wanted, indent=2).encode())
        return
    try:
        recorded = dict(json.loads(manifest.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(manifest, "is damaged; delete its folder or choose another") from error
    # An option that is newer than the folder had its default.
    recorded = asdict(DistrictOptions()) | recorded
    if changed := [name for name, value in wanted.items() if recorded.get(name) != value]:
        raise InputError(
            folder,
            f"holds a district that differs in {', '.join(changed)}; delete it or choose another folder",
        )


def _table(columns: str, rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns.split(), *rows])
    return text.getvalue().encode()


def _pose_table(layout: Layout, panoramas: dict[str, Shot]) -> bytes:
    rows = []
    for index, (stop, (name, shot)) in enumerate(zip(layout.stops, panoramas.items(), strict=True)):
        position = layout.position_of(*shot.eye[:2])
        angles_deg = (shot.heading_deg + layout.bearing_deg) % 360, shot.pitch_deg, shot.roll_deg
        captured_at = _FIRST_DRIVE + timedelta(days=stop.drive, seconds=2 * index)
        pose = [f"{position.lat:.8f}", f"{position.lon:.8f}", *(f"{angle:.3f}" for angle in angles_deg)]
        rows.append([name, Path(name).stem, *pose, captured_at.isoformat(), f"drive-{stop.drive + 1}"])
    return _table("image id lat lon heading pitch roll captured_at collection", rows)


def _footprints(layout: Layout) -> bytes:
    features = []
    for lot in layout.lots:
        corners = [layout.position_of(x, y) for x, y in lot.outline.tolist()]
        ring = [[round(corner.lon, 8), round(corner.lat, 8)] for corner in [*corners, corners[0]]]
        properties = {"id": lot.id, "name": lot.name, "height": round(lot.front.size_m[1], 2)}
        geometry = {"type": "Polygon", "coordinates": [ring]}
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()
