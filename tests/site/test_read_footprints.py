"""GeoJSON, GeoPackage, Shapefile and GeoParquet, and their CRSs."""

import json
import struct
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import pytest
import shapely
from footprint_files import (
    FORMATS,
    feature,
    in_degrees,
    only,
    plot,
    size_m,
    snapshot,
    street,
    volume_m3,
    write,
    write_features,
)

from garosu.errors import InputError
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site


def test_four_formats_in_any_order_give_identical_buildings(tmp_path):
    rng = np.random.default_rng(1)
    courtyard = in_degrees(shapely.box(0, 50, 30, 80) - shapely.box(10, 60, 20, 70))
    outlines = np.array([*street(5), courtyard])
    heights, names = np.array([12.5, 0, None, 30, -9999, 7]), np.array(["서울역", "é", "", "d", "e", "f"])
    sites = []
    for ending in FORMATS:
        order = rng.permutation(6)
        columns = {"height": heights[order].tolist(), "name": names[order].tolist()}
        sites.append(read_site(write(tmp_path / f"a.{ending}", outlines[order], **columns)))
    assert all(snapshot(site) == snapshot(sites[0]) for site in sites)
    assert (sites[0].defaulted_heights, sites[0].derived_ids, sites[0].skipped) == (3, 6, [])
    assert [size_m(building)[2] for building in sites[0].buildings] == [12.5, 10, 10, 30, 10, 7]
    assert volume_m3(sites[0].buildings[-1]) == pytest.approx(800 * 7, rel=1e-4)
    assert sites[0].buildings[0].attributes["name"] == "서울역"


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize(
    ("crs", "lat", "lon", "unit_m"),
    [("EPSG:5186", 37.5, 127.1, 1), ("EPSG:2263", 40.7, -74, 0.3048), ("EPSG:32756", -33.9, 151.2, 1)],
)
def test_a_projected_file_lands_in_place_in_metres(tmp_path, ending, crs, lat, lon, unit_m):
    x, y = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(lon, lat)
    path = write(tmp_path / f"a.{ending}", [shapely.box(x - 20, y - 10, x + 20, y + 10)], crs, height=[50])
    site = read_site(path)
    (building,) = site.buildings
    assert site.crs == crs
    assert np.hypot(*building.origin.offsets_m(lat, lon)) < 0.01
    assert volume_m3(building) == pytest.approx(40 * 20 * 50 * unit_m**3, rel=1e-3)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("ending", FORMATS)
def test_a_crs_is_asked_for_and_never_guessed(tmp_path, ending):
    path = write(tmp_path / f"a.{ending}", [shapely.box(154990, 462990, 155010, 463010)], crs=None)
    with pytest.raises(InputError, match="--crs"):
        read_site(path)
    origin = read_site(path, SiteOptions(crs="EPSG:28992")).buildings[0].origin
    assert (origin.lat, origin.lon) == pytest.approx((52.15517, 5.38720), abs=2e-5)  # Amersfoort's tower


@pytest.mark.parametrize("crs", ["Amersfoort", "EPSG:0", "EPSG:4978", "EPSG:5709", "EPSG:28992"])
def test_a_crs_that_cannot_be_right_is_refused(tmp_path, crs):
    with pytest.raises(InputError, match="--crs"):
        read_site(write(tmp_path / "a.geojson", street(1)), SiteOptions(crs=crs))


def test_a_ring_that_crosses_itself_keeps_both_halves(tmp_path):
    bow_tie = in_degrees(shapely.Polygon([(0, 0), (10, 10), (10, 0), (0, 10)]))
    (building,) = read_site(write(tmp_path / "a.geojson", [bow_tie])).buildings
    assert volume_m3(building) == pytest.approx(500, rel=1e-4)


def test_one_feature_a_line_reads_like_a_collection(tmp_path):
    features = [feature(outline) for outline in street(3)]
    (tmp_path / "a.geojsonl").write_text("\r\n".join(map(json.dumps, features)), encoding="utf-8-sig")
    collection = read_site(write_features(tmp_path / "a.json", features))
    assert snapshot(read_site(tmp_path / "a.geojsonl")) == snapshot(collection)


def test_geoparquet_may_hold_geoarrow_polygons_and_nested_names(tmp_path):
    points = [{"x": x, "y": y} for x, y in plot(0).exterior.coords]
    geo = {"primary_column": "shape", "columns": {"shape": {"encoding": "polygon"}}}
    table = pa.table({"shape": [[points], None], "names": [{"primary": "Hall"}, None]})
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), tmp_path / "a.parquet")
    (building,) = read_site(tmp_path / "a.parquet").buildings
    assert building.attributes["name"] == "Hall"
    assert volume_m3(building) == pytest.approx(2000, rel=1e-4)


def test_a_geopackage_with_several_layers_asks_which(tmp_path):
    write(tmp_path / "a.gpkg", street(1), layer="parcels")
    path = write(tmp_path / "a.gpkg", street(2), layer="houses")
    with pytest.raises(InputError, match="--layer: parcels, houses"):
        read_site(path)
    assert len(read_site(path, SiteOptions(layer="houses")).buildings) == 2


def test_a_curved_wall_in_a_geopackage_is_followed(tmp_path):
    circle = struct.pack("<BIIBII6d", 1, 10, 1, 1, 8, 3, 154990, 463000, 155010, 463000, 154990, 463000)
    table = pa.table({"geometry": [circle]})
    pyogrio.write_arrow(
        table, tmp_path / "a.gpkg", geometry_name="geometry", geometry_type="Unknown", crs="EPSG:28992"
    )
    assert volume_m3(read_site(tmp_path / "a.gpkg").buildings[0]) == pytest.approx(np.pi * 1000, rel=0.01)


def test_a_shapefile_in_another_encoding_needs_its_cpg(tmp_path):
    path = write(tmp_path / "a.shp", street(1), name=["abcdef"])
    dbf = path.with_suffix(".dbf")
    dbf.write_bytes(dbf.read_bytes().replace(b"abcdef", "서울역".encode("cp949")))
    with pytest.raises(InputError, match=r"\.cpg"):
        read_site(path)
    path.with_suffix(".cpg").write_text("CP949")
    assert read_site(path).buildings[0].attributes["name"] == "서울역"


def test_a_prj_in_another_encoding_is_named(tmp_path):
    path = write(tmp_path / "a.shp", street(1))
    wkt = pyproj.CRS("+proj=tmerc +lon_0=127.3 +ellps=GRS80").to_wkt("WKT1_ESRI")
    path.with_suffix(".prj").write_bytes(wkt.replace("unknown", "중부", 1).encode("cp949"))
    with pytest.raises(InputError, match=r"\.prj"):
        read_site(path)


def test_proj_is_kept_off_the_network(tmp_path):
    pyproj.network.set_network_enabled(True)
    only(tmp_path)
    assert not pyproj.network.is_network_enabled()


@pytest.mark.parametrize("wrong", [{"default_height_m": 0}, {"height_unit": "yd"}, {"up_axis": "x"}])
def test_options_are_checked(wrong):
    with pytest.raises(InputError):
        SiteOptions(**wrong)


def test_reading_geojson_loads_no_other_format_s_library(tmp_path):
    script = (
        "import sys; from garosu.site.readers import read_site; read_site(sys.argv[1]);"
        "print(*{'pyogrio', 'pyarrow', 'osmium', 'lxml'} & set(sys.modules))"
    )
    path = write(tmp_path / "a.geojson", street(1))
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == ""
