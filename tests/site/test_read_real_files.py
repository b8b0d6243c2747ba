"""Public files, against the counts, extents and volumes that come with them."""

import numpy as np
import pytest
import shapely

from garosu.geo import Position
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site

KOREA = ["footprint-with-height.geojson", "footprint.gpkg", "footprint.shp", "footprint.parquet"]


def snapshot(site):
    return [
        (b.id, b.origin, b.vertices.tobytes(), b.triangles.tobytes(), b.footprint, b.attributes)
        for b in site.buildings
    ]


@pytest.mark.parametrize(
    ("name", "crs", "count", "lat", "lon", "within_km"),
    [
        # 1,323 are tagged, but one is a relation that repeats its outline.
        ("seoul-station.osm", None, 1322, 37.560, 126.972, 1.5),
        # 500 are tagged, but the extract's edge cuts 54.
        ("Helsinki.osm.pbf", None, 446, 60.171, 24.944, 1.5),
        ("delft.json", None, 160, 52.012, 4.366, 0.5),
        ("zurich_subset_lod2.json", None, 49, 47.38, 8.54, 8),
        ("multi_lod.json", "EPSG:7415", 10, 51.717, 5.365, 1),
        ("3dbag_b2.city.jsonl", None, 2, 52.003, 4.368, 0.2),
        ("LOD2_120700-485100.gml", None, 6, 52.353, 4.885, 0.2),
        ("64413325_bldg_6697_op.gml", None, 25, 42.940, 141.440, 0.5),
        *((f"korea-footprints/{name}", None, 177, 37.618, 127.181, 0.7) for name in KOREA),
    ],
)
def test_a_real_model_has_the_right_count_and_place_every_time(
    real_data, name, crs, count, lat, lon, within_km
):
    site, again = (read_site(real_data / "models" / name, SiteOptions(crs=crs)) for _ in range(2))
    assert len({building.id for building in site.buildings}) == len(site.buildings) == count
    assert snapshot(site) == snapshot(again)
    assert not site.skipped or ".osm" in name
    for building in site.buildings:
        assert (
            np.hypot(*Position(lat, lon).offsets_m(building.origin.lat, building.origin.lon))
            < 1000 * within_km
        )
        assert shapely.from_wkb(building.footprint).is_valid
        assert np.abs(building.vertices[:, :2]).max(initial=0) < 300


def test_the_korean_footprints_agree_across_their_formats(real_data):
    sites = [read_site(real_data / "models/korea-footprints" / name) for name in KOREA]
    assert all(snapshot(site) == snapshot(sites[0]) for site in sites)
    assert {(site.defaulted_heights, site.derived_ids) for site in sites} == {(37, 177)}


def test_the_canopies_of_seoul_hide_nothing(real_data):
    assert read_site(real_data / "models/seoul-station.osm").hiding_nothing == 92


def test_zurich_keeps_its_elevation(real_data):
    buildings = read_site(real_data / "models/zurich_subset_lod2.json").buildings
    up_m = np.concatenate([building.vertices[:, 2] for building in buildings])
    assert (up_m.min(), up_m.max()) == pytest.approx(
        (395.786, 620.905), abs=0.01
    )  # The file's stated extent.


def test_meshes_enclose_the_volumes_that_3dbag_states(real_data):
    for building in read_site(real_data / "models/3dbag_b2.city.jsonl").buildings:
        volume_m3 = np.linalg.det(building.vertices.astype(float)[building.triangles]).sum() / 6
        assert volume_m3 == pytest.approx(float(building.attributes["b3_volume_lod22"]), rel=0.01)


def test_the_amsterdam_obj_stands_on_its_published_outline(real_data):
    folder = real_data / "panoramas/amsterdam"
    outlines = read_site(folder / "buildings.geojson", SiteOptions(base_field="base_nap_m")).buildings
    (model,) = read_site(folder / "0363100012143961.obj", SiteOptions(crs="EPSG:28992")).buildings
    assert len(outlines) == 3 and all(building.has_elevation for building in outlines)
    outline = next(shapely.from_wkb(building.footprint) for building in outlines if building.id == model.id)
    footprint = shapely.from_wkb(model.footprint)
    assert footprint.intersection(outline).area > 0.85 * footprint.union(outline).area
