from collections import Counter

import numpy as np
import pytest
import shapely

from garosu.geo import Position
from garosu.site.solids import Massing, Prism, extrude, extrude_all

SEOUL = Position(37.52, 127.02)


def in_degrees(outline, origin=SEOUL):
    return shapely.transform(outline, lambda xy: np.column_stack(origin.degrees_at(*xy.T)[::-1]))


def volume_m3(building):
    return np.linalg.det(building.vertices.astype(float)[building.triangles]).sum() / 6


def ragged_block(seed):
    """Concave, and often with courtyards or in several pieces."""
    x, y = np.random.default_rng(seed).uniform(0, 40, (2, 25))
    return shapely.union_all(shapely.box(x, y, x + 9, y + 9))


@pytest.mark.parametrize("seed", range(10))
def test_a_ragged_block_becomes_a_closed_outward_solid_of_the_right_volume(seed):
    outline = ragged_block(seed)
    building = extrude("a", in_degrees(shapely.reverse(outline) if seed % 2 else outline), 12)
    edges = Counter((a, b) for t in building.triangles for a, b in zip(t, np.roll(t, 1), strict=True))
    assert all(edges[b, a] == count for (a, b), count in edges.items())
    assert volume_m3(building) == pytest.approx(outline.area * 12, rel=1e-4)


@pytest.mark.parametrize("touching", [(0, 0), (5, 0)])
def test_a_courtyard_that_touches_the_outer_wall_stays_open(touching):
    outline = shapely.Polygon([(0, 0), (10, 0), (10, 10), (0, 10)], [[touching, (6, 4), (4, 4)]])
    building = extrude("a", in_degrees(outline), 3)
    assert volume_m3(building) == pytest.approx(outline.area * 3, rel=1e-4)


def test_a_building_stands_on_the_local_ground_unless_given_an_elevation():
    footprint = in_degrees(shapely.box(-5, -10, 5, 10))
    plain, raised = extrude("a", footprint, 8), extrude("a", footprint, 8, ground_m=400)
    assert (plain.has_elevation, raised.has_elevation) == (False, True)
    assert extrude("a", footprint, 8, ground_m=0).has_elevation
    assert plain.vertices.min(axis=0) == pytest.approx([-5, -10, 0], abs=1e-3)
    assert raised.vertices.max(axis=0) == pytest.approx([5, 10, 408], abs=1e-3)
    assert (plain.origin.lat, plain.origin.lon) == pytest.approx((SEOUL.lat, SEOUL.lon), abs=1e-8)
    assert shapely.from_wkb(plain.footprint).equals(footprint)


def test_a_batch_gives_the_same_buildings_as_one_at_a_time():
    outlines = [in_degrees(ragged_block(seed), SEOUL.moved(100 * seed, 0)) for seed in range(6)]
    massings = [
        Massing(str(n), outline, [Prism(outline, 4 * level, 4 * level + 3) for level in range(n % 3)])
        for n, outline in enumerate(outlines)
    ]
    for massing, building in zip(massings, extrude_all(massings), strict=True):
        (alone,) = extrude_all([massing])
        assert building.vertices.tobytes() == alone.vertices.tobytes()
        assert building.triangles.tobytes() == alone.triangles.tobytes()
        assert (len(building.triangles) == 0) == (not massing.prisms)


def test_a_building_cut_by_the_antimeridian_stays_small():
    halves = shapely.MultiPolygon(
        [shapely.box(179.9999, -16.8, 180, -16.7999), shapely.box(-180, -16.8, -179.9999, -16.7999)]
    )
    assert np.abs(extrude("a", halves, 5).vertices).max() < 25
