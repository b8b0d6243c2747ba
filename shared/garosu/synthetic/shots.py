"""Where the mapping car and the passers-by point their cameras."""

import math
from dataclasses import dataclass, replace

import numpy as np

from garosu.arrays import I32, Bools
from garosu.captures.capture import DEFAULT_CAMERA_HEIGHT_M
from garosu.captures.sphere import Equirectangular, Pinhole, rotate
from garosu.geo import Position
from garosu.site.scene import MISS
from garosu.synthetic.chance import Random, new_seed, pick, stream
from garosu.synthetic.faces import NOBODY, FaceCaster, Faces
from garosu.synthetic.layout import MAIN_STREET_M, Layout, Lot, Placement
from garosu.synthetic.light import DUSK, GOLDEN, OVERCAST, SUNNY, Light
from garosu.synthetic.options import DistrictOptions
from garosu.synthetic.props import TREE_KINDS, tree
from garosu.synthetic.render import Shot
from garosu.synthetic.scenery import Scenery

_LEAST_SHARE = 0.3
_LEAST_LEAD = 1.5
_ATTEMPTS = 60
# Gamma-distributed errors of this shape stay within the paper's 60 m on 19 fixes in 20.
_GPS_ERROR_SHAPE = 5


@dataclass(frozen=True, slots=True)
class Tree:
    place: Placement
    kind: int

    def faces(self) -> Faces:
        return tree(self.kind, 0).placed(self.place)


@dataclass(frozen=True, slots=True)
class Query:
    shot: Shot
    lot: Lot
    fix: Position
    trees: list[Tree]
    """Those that only this photo sees."""


def plan_panoramas(layout: Layout, options: DistrictOptions) -> list[Shot]:
    """One for each stop. The light and the parked cars change from drive to drive."""
    camera = Equirectangular(options.panorama_width, options.panorama_width // 2)
    shots = []
    for index, stop in enumerate(layout.stops):
        drive, random = stream("drive", layout.seed, stop.drive), stream("panorama", layout.seed, index)
        light = Light.choose(OVERCAST if stop.drive % 3 == 2 else SUNNY, drive)
        dx, dy = random.normal(0, 0.4, 2).clip(-1, 1).tolist()
        heading_deg, pitch_deg, roll_deg = random.normal(
            [90 * stop.on_main_street, 0, 0], [3, 1.2, 1.2]
        ).tolist()
        eye = stop.x + dx, stop.y + dy, DEFAULT_CAMERA_HEIGHT_M
        shots.append(Shot(camera, eye, heading_deg, pitch_deg, roll_deg, light, new_seed(drive)))
    return shots


def plan_queries(layout: Layout, scenery: Scenery, options: DistrictOptions) -> list[Query]:
    """Building by building, and only of those that the car has passed."""
    passed = [index for index, lot in enumerate(layout.lots) if _is_passed(lot, layout)]
    chosen = stream("queried", layout.seed).permutation(passed)[
        : min(options.query_buildings, options.queries)
    ]
    queries: list[Query] = []
    for rank, index in enumerate(sorted(chosen.tolist())):
        lot = layout.lots[index]
        faces = scenery.around(lot.place.x, lot.place.y)
        caster, owners = FaceCaster(faces.corners), np.append(faces.owners, NOBODY)
        for _ in range(rank, options.queries, len(chosen)):
            random = stream("query", layout.seed, len(queries))
            shot = _frame(lot, index, caster, owners, layout, options, random)
            fix = _gps_fix(layout.position_of(*shot.eye[:2]), options.gps_error_m, random)
            # Drawn last, so that these options change nothing else about a query.
            shot = _zoomed(shot, options.zoom ** random.random())
            trees = _plant(shot, lot, owners[_hits(shot, caster)] == index, options.occluders, random)
            queries.append(Query(shot, lot, fix, trees))
    return queries


def _zoomed(shot: Shot, zoom: float) -> Shot:
    assert isinstance(shot.camera, Pinhole)
    if zoom == 1:
        return shot
    fov_deg = 2 * math.degrees(math.atan(math.tan(math.radians(shot.camera.fov_deg / 2)) / zoom))
    return replace(shot, camera=replace(shot.camera, fov_deg=fov_deg))


def _plant(shot: Shot, lot: Lot, in_sight: Bools, most: int, random: Random) -> list[Tree]:
    """On the far half of the way to the facade, but none that would leave too little of it in sight."""
    planted = []
    for _ in range(random.integers(most + 1)):
        target = lot.place.apply([(random.uniform(0, lot.front.size_m[0]), 0)])[0]
        x, y = (target + random.uniform(0.15, 0.5) * (shot.eye[:2] - target)).tolist()
        new = Tree(Placement(x, y, random.uniform(0, 360)), int(random.integers(TREE_KINDS)))
        left = in_sight & (_hits(shot, FaceCaster(new.faces().corners)) == MISS)
        if left.mean() >= _LEAST_SHARE:
            in_sight = left
            planted.append(new)
    return planted


def _gps_fix(truth: Position, mean_error_m: float, random: Random) -> Position:
    error_m = random.gamma(_GPS_ERROR_SHAPE, mean_error_m / _GPS_ERROR_SHAPE)
    bearing = random.uniform(0, math.tau)
    return truth.moved(error_m * math.sin(bearing), error_m * math.cos(bearing))


def _is_passed(lot: Lot, layout: Layout) -> bool:
    (start_x, y), (end_x, _) = lot.outline[:2].tolist()
    low_x, high_x = sorted([start_x, end_x])
    return lot.place.turn_deg % 180 == 0 and any(
        stop.on_main_street and abs(stop.y - y) < MAIN_STREET_M and low_x <= stop.x <= high_x
        for stop in layout.stops
    )


def _frame(
    lot: Lot,
    index: int,
    caster: FaceCaster,
    owners: I32,
    layout: Layout,
    options: DistrictOptions,
    random: Random,
) -> Shot:
    """Walks about until the building dominates the picture, giving up steepness only slowly."""
    angle_deg = random.uniform(options.least_steepness_deg, options.steepness_deg)
    light = Light.choose(pick(random, [SUNNY] * 4 + [OVERCAST] * 3 + [GOLDEN] * 2 + [DUSK]), random)
    tried = []
    for attempt in range(_ATTEMPTS):
        shot = _aim(lot, angle_deg * 0.99**attempt * pick(random, [-1, 1]), light, options.query_size, random)
        if not layout.ring.left + 1 < shot.eye[0] < layout.ring.right - 1:
            continue
        seen = owners[_hits(shot, caster)]
        shares = np.bincount(seen[seen != NOBODY], minlength=index + 1) / seen.size
        share, shares[index] = shares[index], 0
        margin = min(share / _LEAST_SHARE, share / max(shares.max() * _LEAST_LEAD, 1e-6))
        tried.append((margin, shot))
        if margin >= 1:
            break
    return max(tried, key=lambda pair: pair[0])[1]


def _hits(shot: Shot, caster: FaceCaster) -> I32:
    """The faces on a coarse grid of the picture."""
    x, y = (
        np.linspace(0, side - 1, 32, dtype=np.float32) for side in (shot.camera.width, shot.camera.height)
    )
    rays = rotate(shot.camera.rays(x, y[:, None]), shot.rotation)
    return caster.cast(rays, np.full_like(rays, shot.eye))[0]


def _aim(lot: Lot, angle_deg: float, light: Light, size: int, random: Random) -> Shot:
    """From `angle_deg` off square, zoomed so that the facade about fills the width."""
    (width_m, height_m), angle = lot.front.size_m, math.radians(angle_deg)
    out_m = min(random.uniform(11, 24) * math.cos(angle), MAIN_STREET_M - random.uniform(0.8, 2.5))
    target_m = width_m * random.uniform(0.35, 0.65)
    along_m = target_m + out_m * math.tan(angle)
    eye_m = random.uniform(1.4, 1.75)
    x, y = lot.place.apply([(along_m, -out_m)])[0].tolist()
    spanned_deg = math.degrees(math.atan2(width_m - along_m, out_m) - math.atan2(-along_m, out_m))
    width, height = pick(random, [(size, size * 3 // 4), (size * 3 // 4, size)])
    fov_deg = float(np.clip(spanned_deg * random.uniform(1.0, 1.5), 28, 68 if width > height else 54))
    pitch_deg = math.degrees(
        math.atan2(height_m * random.uniform(0.25, 0.45) - eye_m, out_m / math.cos(angle))
    )
    heading_deg = -angle_deg - lot.place.turn_deg
    camera = Pinhole(width, height, fov_deg)
    return Shot(camera, (x, y, eye_m), heading_deg, pitch_deg, random.normal(0, 2.5), light, new_seed(random))
