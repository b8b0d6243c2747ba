from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from garosu.captures.sphere import rotate
from garosu.synthetic.faces import FaceCaster
from garosu.synthetic.layout import BLOCK_PITCH_M, plan_layout
from garosu.synthetic.options import DistrictOptions
from garosu.synthetic.scenery import Scenery
from garosu.synthetic.shots import plan_panoramas, plan_queries


@settings(deadline=None, max_examples=15)
@given(st.integers(0, 2**32), st.integers(1, 150), st.floats(0, 1))
def test_buildings_never_overlap_and_no_camera_stands_in_one(seed, panoramas, twin_share):
    options = DistrictOptions(seed, panoramas, twin_share=twin_share)
    layout = plan_layout(options)
    outlines = shapely.polygons([lot.outline for lot in layout.lots])
    built = shapely.union_all(outlines, grid_size=1e-6)
    eyes = shapely.points([shot.eye[:2] for shot in plan_panoramas(layout, options)])
    assert built.area == pytest.approx(shapely.area(outlines).sum())
    assert len({lot.id for lot in layout.lots}) == len(layout.lots)
    assert len(eyes) == panoramas
    assert shapely.distance(built, eyes).min() > 3


def test_the_papers_panoramas_cover_the_papers_area():
    layout = plan_layout(DistrictOptions(panoramas=1075))
    assert len(layout.blocks) * np.prod(BLOCK_PITCH_M) == pytest.approx(0.26e6, rel=0.01)


def test_seeds_give_different_districts():
    first, second = ({lot.front for lot in plan_layout(DistrictOptions(seed)).lots} for seed in (1, 2))
    assert not first & second


@pytest.mark.parametrize("share", [0, 0.3])
def test_about_the_asked_share_of_buildings_repeat_a_design(share):
    lots = plan_layout(DistrictOptions(panoramas=1075, twin_share=share)).lots
    assert 1 - len({lot.front.design_seed for lot in lots}) / len(lots) == pytest.approx(share, rel=0.15)
    assert len({lot.front.tenant_seed for lot in lots}) == len(lots)


def test_no_photo_serves_two_designs():
    lots = plan_layout(DistrictOptions(twin_share=0), [Path(f"{i}.jpg") for i in range(9)]).lots
    uses = Counter(lot.front.photo for lot in lots if lot.front.photo)
    assert list(uses.values()) == [1] * 9


@pytest.fixture(scope="module")
def street():
    options = DistrictOptions(panoramas=15, queries=150, query_buildings=6)
    layout = plan_layout(options)
    scenery = Scenery(layout)
    return layout, scenery, plan_queries(layout, scenery, options)


def test_queries_are_shared_evenly_and_carry_the_papers_gps_error(street):
    layout, _, queries = street
    errors_m = [
        np.hypot(*layout.position_of(*q.shot.eye[:2]).offsets_m(q.fix.lat, q.fix.lon)) for q in queries
    ]
    assert list(Counter(query.lot.id for query in queries).values()) == [25] * 6
    assert np.mean(errors_m) == pytest.approx(34, abs=3.5)


def test_queries_range_from_square_on_to_steep_in_every_weather(street):
    angles_deg = [abs((q.shot.heading_deg + q.lot.place.turn_deg + 180) % 360 - 180) for q in street[2]]
    assert min(angles_deg) < 5 and 55 < max(angles_deg) <= 65
    assert len({query.shot.light.weather for query in street[2]}) == 4


def test_hard_queries_are_steep_zoomed_and_behind_trees(street):
    layout, scenery, _ = street
    steep = DistrictOptions(panoramas=15, queries=12, query_buildings=1, least_steepness_deg=45)
    plain, hard = (plan_queries(layout, scenery, o) for o in (steep, replace(steep, zoom=3, occluders=5)))
    assert min(abs((q.shot.heading_deg + q.lot.place.turn_deg + 180) % 360 - 180) for q in hard) > 30
    zooms = [
        b.shot.camera.pixels_per_radian / a.shot.camera.pixels_per_radian
        for a, b in zip(plain, hard, strict=True)
    ]
    assert 1 < min(zooms) < 2 < max(zooms) < 3
    assert [q.fix for q in plain] == [q.fix for q in hard]
    assert not any(q.trees for q in plain) and sum(len(q.trees) for q in hard) > 12


def test_the_labelled_building_dominates_its_query_even_with_cars_parked(street):
    layout, scenery, queries = street
    for query in queries[::10]:
        shot = query.shot
        faces = scenery.around(*shot.eye[:2], shot.traffic_seed)
        x, y = (np.arange(0, side, 12, dtype=np.float32) for side in (shot.camera.width, shot.camera.height))
        rays = rotate(shot.camera.rays(x, y[:, None]), shot.rotation)
        hits, _ = FaceCaster(faces.corners - np.float32(shot.eye)).cast(rays)
        [(owner, count)] = Counter(o for o in faces.owners[hits[hits >= 0]] if o >= 0).most_common(1)
        assert layout.lots[owner] is query.lot
        assert count / hits.size > 0.22


def test_each_traffic_seed_parks_other_cars(street):
    def tops(seed):
        return street[1].around(50, 0, seed).corners.sum()

    assert tops(1) == tops(1)
    assert len({tops(1), tops(2), tops(None)}) == 3
