from dataclasses import replace

import numpy as np
import pytest
from planted import HERE, box, first_box_hit, outline

from garosu.captures.capture import Pose
from garosu.site.scene import MISS, Scene, label_image, local_ground_m
from garosu.site.solids import Massing, Prism, extrude, extrude_all

POSE = Pose(HERE, 0)
NORTH = np.float32([[0, 1, 0]])


def roof_above_camera_m(scene, wall_m):
    """Found by sweeping rays up a wall that stands due north."""
    heights_m = np.arange(-60, 60, 0.01)
    rays = np.stack([0 * heights_m, 0 * heights_m + wall_m, heights_m], axis=1)
    hit, _ = scene.cast((rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32))
    return heights_m[hit == len(scene.buildings) - 1].max()


@pytest.mark.parametrize("seed", range(3))
def test_rays_stop_at_the_first_box_in_their_way(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(3, 70, (25, 2)) * random.choice([-1, 1], (25, 2))
    boxes = [(x - 2.5, y - 2.5, x + 2.5, y + 2.5, random.uniform(4, 30)) for x, y in corners]
    rays = random.normal(size=(20_000, 3)) * [1, 1, 0.2]
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)

    hit, distance_m = Scene(POSE, [box(str(i), *b) for i, b in enumerate(boxes)]).cast(np.float32(rays))

    expected, expected_m = first_box_hit(boxes, rays)
    assert np.mean(hit == expected) > 0.999
    assert np.nanquantile(np.abs(distance_m - expected_m), 0.999) < 0.02
    assert (np.isnan(distance_m) == (hit == MISS)).all()


@pytest.mark.parametrize(("wall_m", "expected"), [(199, 0), (201, MISS)])
def test_rays_reach_200_metres(wall_m, expected):
    assert Scene(POSE, [box("a", -5, wall_m, 5, 220, 9)]).cast(NORTH)[0] == [expected]


def test_no_buildings_and_buildings_with_no_triangles_hide_nothing():
    [canopy] = extrude_all([Massing("canopy", outline(-9, -9, 9, 9), [])])
    assert Scene(POSE, []).cast(NORTH)[0] == [MISS]
    assert Scene(POSE, []).enclosing_building() is None
    scene = Scene(POSE, [canopy, box("a", -5, 20, 5, 30, 9)])
    assert scene.buildings[scene.cast(NORTH)[0][0]].id == "a"
    assert scene.enclosing_building() is None


def test_the_ground_follows_near_buildings_and_not_a_basement_or_a_far_hill():
    street = [box(str(x), x, 8, x + 9, 20, 9, ground_m=400 + x / 100) for x in (-20, -10, 10)]
    basement = box("deep", 0, -15, 9, -5, 30, ground_m=380)
    hill = [box(f"h{x}", x, 150, x + 9, 160, 9, ground_m=450) for x in range(0, 200, 10)]
    assert local_ground_m(HERE, [basement, *hill, *street]) == pytest.approx(400, abs=0.3)
    assert local_ground_m(HERE, [box("flat", 5, 5, 9, 9, 9)]) == 0


@pytest.mark.parametrize(
    ("pose", "expected_m"),
    [(POSE, 7.5), (replace(POSE, camera_height_m=6), 4), (replace(POSE, altitude_m=401), 9)],
)
def test_the_camera_and_buildings_without_elevation_stand_on_the_local_ground(pose, expected_m):
    scene = Scene(pose, [box("surveyed", 10, -9, 20, 0, 9, ground_m=400), box("flat", -5, 20, 5, 30, 10)])
    assert roof_above_camera_m(scene, 20) == pytest.approx(expected_m, abs=0.02)


def test_a_camera_within_walls_is_reported_even_beside_a_party_wall():
    neighbour, home = box("neighbour", 1, -5, 9, 5, 9), box("home", -9, -5, 1, 5, 9)
    assert Scene(POSE, [neighbour, home]).enclosing_building() is home


def test_courtyards_passages_and_roofs_are_outside():
    court = extrude("court", outline(-20, -20, 20, 20) - outline(-5, -5, 5, 5), 9)
    whole = outline(-20, -8, 20, 8)
    piers = [Prism(outline(-20, -8, -2, 8), 0, 4), Prism(outline(2, -8, 20, 8), 0, 4)]
    [gate] = extrude_all([Massing("gate", whole, [*piers, Prism(whole, 4, 12)])])
    garage = box("garage", -5, -5, 5, 5, 2)
    for building in court, gate, garage:
        assert Scene(POSE, [building]).enclosing_building() is None


def test_labelling_by_cells_gives_exact_edges_from_few_questions():
    asked = []

    def label_at(x, y):
        labels = (x + 2 * y > 300).astype(np.int32) + (x > 397)
        asked.append(labels.size)
        return labels

    labels = label_image(label_at, 403, 301, 8)

    assert sum(asked) < labels.size / 8
    assert (labels == label_at(np.arange(403), np.arange(301)[:, None])).all()
