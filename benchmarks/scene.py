"""The buildings that an answer lists, and its camera, against synthetic truth and real panoramas."""

import json
import pickle
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import repeat
from unittest import mock

import amsterdam
import cv2
import harness
import numpy as np
from PIL import ExifTags, Image
from replication import districts

import garosu
from garosu.captures.gather import read_queries
from garosu.captures.images import open_picture
from garosu.captures.sphere import Pinhole, rotate
from garosu.search import recognizer, verification
from garosu.synthetic.district import DistrictOptions
from garosu.synthetic.faces import NOBODY, FaceCaster
from garosu.synthetic.layout import plan_layout
from garosu.synthetic.scenery import Scenery
from garosu.synthetic.shots import plan_queries

GRID = 160
# A neighbour should be listed if it fills this much of the photo, and must not be if it fills this little.
WANTED_SHARE, ABSENT_SHARE = 0.05, 0.005
POSE_COLUMNS = ("photos", "named", "given a pose", "m: median / p95 / worst", "degrees", "within `error_m`")
BUILDING_COLUMNS = ("neighbours listed", "precision", "recall", "overlap: named, median / p5", "neighbours")
PHOTO_COLUMNS = (
    "",
    "neighbours listed",
    "ms added",
    "collages",
    "named",
    "right / wrong neighbours",
    "thorough",
)


@dataclass
class Truth:
    position: garosu.Position
    heading_deg: float
    fov_deg: float
    masks: dict
    """By building, over a grid of the photo. Trees and cars hide nothing."""


def synthetic_truths(folder):
    """Planned again from the district's seed, and kept, since that takes a while."""
    kept = harness.WORK / f"{folder.name}-truth.pickle"
    if not kept.exists():
        recorded = json.loads((folder / "district.json").read_text())
        options = DistrictOptions(**{k: v for k, v in recorded.items() if k not in ("textures", "version")})
        layout = plan_layout(options)
        scenery = Scenery(layout)
        truths = [truth_of(query.shot, layout, scenery) for query in plan_queries(layout, scenery, options)]
        kept.write_bytes(pickle.dumps([vars(truth) for truth in truths]))
    return [Truth(**fields) for fields in pickle.loads(kept.read_bytes())]


def grid_of(camera):
    x, y = (
        (np.arange(GRID, dtype=np.float32) + 0.5) * side / GRID - 0.5
        for side in (camera.width, camera.height)
    )
    return camera.rays(x, y[:, None])


def truth_of(shot, layout, scenery):
    faces = scenery.around(*shot.eye[:2])
    built = faces.owners != NOBODY
    rays = rotate(grid_of(shot.camera), shot.rotation)
    hits, _ = FaceCaster(faces.corners[built]).cast(rays, np.full_like(rays, shot.eye))
    owners = np.append(faces.owners[built], NOBODY)[hits]
    masks = {layout.lots[owner].id: owners == owner for owner in np.unique(owners) if owner != NOBODY}
    heading_deg = shot.heading_deg + layout.bearing_deg
    return Truth(layout.position_of(*shot.eye[:2]), heading_deg, shot.camera.fov_deg, masks)


def with_focal_length(path, fov_deg):
    """The same pixels, with the tag that a phone writes."""
    with Image.open(path) as image:
        focal_px = Pinhole(*image.size, fov_deg).pixels_per_radian
        focal_mm = round(focal_px * np.hypot(36, 24) / np.hypot(*image.size))
        exif, file = Image.Exif(), BytesIO()
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: focal_mm}
        image.save(file, "JPEG", exif=exif, quality="keep")
    return file.getvalue()


def pose_errors(camera, truth):
    apart_m = np.hypot(*truth.position.offsets_m(camera.lat, camera.lon))
    return apart_m, abs((camera.heading_deg - truth.heading_deg + 180) % 360 - 180)


def figures(values, *percentiles):
    return " / ".join(f"{value:.2f}" for value in np.percentile(values, percentiles)) if len(values) else "-"


def pose_row(answers, truths):
    posed = [(a.camera, truth) for a, truth in zip(answers, truths, strict=True) if a.camera]
    errors = np.array([pose_errors(*pair) for pair in posed]).reshape(-1, 2)
    within = sum(error_m <= camera.error_m for (camera, _), error_m in zip(posed, errors[:, 0], strict=True))
    named = sum(answer.building_id is not None for answer in answers)
    return len(answers), named, len(posed), *(figures(column, 50, 95, 100) for column in errors.T), within


def overlap(outline, mask):
    drawn = np.zeros(mask.shape, np.uint8)
    if len(outline):
        cv2.fillPoly(drawn, [np.rint((outline * GRID - 0.5) * 16).astype(np.int32)], 1, shift=4)
    return np.sum(mask & (drawn > 0)) / max(np.sum(mask | (drawn > 0)), 1)


def building_row(answers, truths):
    """Of the photos that were given a name. Overlap is intersection over union."""
    named, neighbours, present, found = [], [], [], []
    for answer, truth in zip(answers, truths, strict=True):
        if answer.buildings:
            masks = [truth.masks.get(b.building_id, np.zeros((GRID, GRID), bool)) for b in answer.buildings]
            overlaps = [overlap(b.outline, mask) for b, mask in zip(answer.buildings, masks, strict=True)]
            named += overlaps[:1]
            neighbours += overlaps[1:]
            present += [mask.mean() > ABSENT_SHARE for mask in masks[1:]]
            wanted = {id_ for id_, mask in truth.masks.items() if mask.mean() >= WANTED_SHARE}
            listed = {building.building_id for building in answer.buildings}
            found += [id_ in listed for id_ in wanted - {answer.building_id}]
    shares = (float(np.mean(values)) if values else "-" for values in (present, found))
    return len(present), *shares, figures(named, 50, 5), figures(neighbours, 50, 5)


@contextmanager
def processor_time_of(*functions):
    """Adds what is spent in these (owner, name) to the last item of a list."""
    spent_ms, patches = [], []
    for owner, name in functions:

        def timed(*arguments, function=getattr(owner, name)):  # noqa: B008
            # From the total before the call, so that a call within another counts once.
            before_ms, start = spent_ms[-1], time.thread_time()
            result = function(*arguments)
            spent_ms[-1] = before_ms + 1e3 * (time.thread_time() - start)
            return result

        patches.append(mock.patch.object(owner, name, timed))
        patches[-1].start()
    yield spent_ms
    for patch in patches:
        patch.stop()


def ask(path, photos, positions, **options):
    """The answers of a database that has just been opened, and the time that both features added to each."""
    answers, added = [], ((recognizer.Recognizer, "_scene"), (verification, "_with_shapes"))
    with garosu.open(path) as database, processor_time_of(*added) as spent_ms, harness.one_core():
        for photo, position in zip(photos, positions, strict=False):
            spent_ms.append(0.0)
            answers.append(database.recognize(photo, position=position, **options))
    return answers, figures(spent_ms, 50, 95)


def synthetic(name, folder):
    harness.learn_district("fast", folder).close()
    queries, truths = read_queries(folder / "queries.csv"), synthetic_truths(folder)
    photos, fixes = [query.image for query in queries], [query.position for query in queries]
    tagged = [with_focal_length(photo, truth.fov_deg) for photo, truth in zip(photos, truths, strict=True)]
    path = harness.database_path("fast", folder.name)
    plain, thorough = ask(path, photos, fixes), ask(path, photos, fixes, thorough=True)
    poses = [
        (name, "estimated", *pose_row(plain[0], truths)),
        (name, "in EXIF", *pose_row(ask(path, tagged, fixes)[0], truths)),
    ]
    searches = {"default": plain, "thorough": thorough}
    return poses, [(name, how, *building_row(answers, truths), ms) for how, (answers, ms) in searches.items()]


def jpeg(rgb):
    return cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes()


def real_view(panorama, camera, yaw_deg, pitch_deg):
    photo = jpeg(panorama.placed.rgb(camera, yaw_deg, pitch_deg))
    masks = {
        id_: cv2.resize(mask.view(np.uint8), (GRID, GRID), interpolation=cv2.INTER_NEAREST_EXACT) > 0
        for id_, mask in panorama.placed.masks(camera, yaw_deg, pitch_deg).items()
    }
    return photo, Truth(panorama.pose.position, yaw_deg, camera.fov_deg, masks)


def real_panoramas():
    """Photos cut from a panorama that is left out; and, with another lens and aim, from one that is in."""
    folder = harness.data() / "panoramas/amsterdam"
    site = garosu.read_site(folder / "buildings.geojson")
    captures = garosu.gather([folder / "poses.csv"], garosu.GatherOptions(altitude_column="z_nap_m"))
    panoramas = [p for capture in captures if (p := amsterdam.Panorama(capture, site.buildings)).views]
    trials = {"left out": [], "kept in": []}
    with tempfile.TemporaryDirectory() as scratch, garosu.create(scratch, "fast") as database:

        def try_views(panorama, kind, camera, turn_deg):
            for view in panorama.views:
                photo, truth = real_view(panorama, camera, view.yaw_deg + turn_deg, view.pitch_deg + turn_deg)
                trials[kind].append((database.recognize(photo), truth))

        database.import_site(site)
        database.add([panorama.capture for panorama in panoramas])
        for panorama in panoramas:
            try_views(panorama, "kept in", Pinhole(640, 480, 50), 7)
            database.remove_captures(panorama.capture.image.name)
            try_views(panorama, "left out", amsterdam.VIEWS.camera, 0)
            database.add(panorama.capture)
    columns = {f"Amsterdam, {kind}": list(zip(*pairs, strict=True)) for kind, pairs in trials.items()}
    return (
        [(name, "estimated", *pose_row(*pair)) for name, pair in columns.items()],
        [(name, "default", *building_row(*pair), "") for name, pair in columns.items()],
    )


def collage(subject, neighbour):
    """The middle of one photo, pasted beside another and half as wide."""
    main, other = (open_picture(query.image).rgb(960) for query in (subject, neighbour))
    height, width = main.shape[:2]
    other = cv2.resize(other, (max(other.shape[1] * height // other.shape[0], width // 2), height))
    left = (other.shape[1] - width // 2) // 2
    return jpeg(np.hstack([other[:, left : left + width // 2], main]))


def real_photos(name):
    """Their neighbours are not labelled, so known ones are pasted in."""
    harness.real_set("fast", name).close()
    path = harness.database_path("fast", name)
    queries = [q for q in read_queries(harness.data() / "buildings" / name / "queries.csv") if q.building_id]
    answers, ms = ask(path, [query.image for query in queries], repeat(None), use_gps=False)
    row = [name, sum(len(answer.buildings[1:]) for answer in answers), ms]
    pairs = [
        (a, b) for a, b in zip(queries[::2], queries[::-2], strict=False) if a.building_id != b.building_id
    ]
    collages = [collage(*pair) for pair in pairs]
    for thorough in (False, True):
        answers, _ = ask(path, collages, repeat(None), use_gps=False, thorough=thorough)
        each = zip(answers, pairs, strict=True)
        right = [b.building_id in [q.building_id for q in pair] for a, pair in each for b in a.buildings[1:]]
        row.append(f"{sum(right)} / {len(right) - sum(right)}")
    return *row[:3], len(pairs), sum(bool(answer.buildings) for answer in answers), *row[3:]


def main():
    harness.print_machine()
    hard = districts.folder_of(districts.SMALL)
    results = (
        synthetic("synthetic", harness.district(1)),
        synthetic("synthetic, hard", hard),
        real_panoramas(),
    )
    poses, buildings = ([row for rows in each for row in rows] for each in zip(*results, strict=True))
    harness.print_table("The camera", ("", "focal length", *POSE_COLUMNS), poses)
    harness.print_table("Buildings", ("", "search", *BUILDING_COLUMNS, "ms added: median / p95"), buildings)
    harness.print_table(
        "Real photos as references", PHOTO_COLUMNS, [real_photos(name) for name in harness.SETS]
    )


if __name__ == "__main__":
    main()
