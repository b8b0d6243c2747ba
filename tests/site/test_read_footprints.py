"""GeoJSON, GeoPackage, Shapefile and GeoParquet, and the rules for ids, heights and CRSs."""

import json
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import pytest
import shapely

from garosu.errors import InputError
from garosu.geo import Position
from garosu.site import readers
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site

SEOUL = Position(37.52, 127.02)
FORMATS = ["geojson", "gpkg", "shp", "parquet"]


def in_degrees(outline):
    return shapely.transform(outline, lambda xy: np.column_stack(SEOUL.degrees_at(*xy.T)[::-1]))


def plot(n, width_m=10):
    return in_degrees(shapely.box(30 * n, 0, 30 * n + width_m, 20))


def street(count):
    return [plot(n) for n in range(count)]


def write(path, outlines, crs="OGC:CRS84", layer=None, **columns):
    table = pa.table({**columns, "geometry": shapely.to_wkb(outlines)})
    if path.suffix == ".geojson":
        rows = table.drop_columns("geometry").to_pylist() or [{}] * len(outlines)
        features = [feature(outline, **row) for outline, row in zip(outlines, rows, strict=True)]
        members = {"crs": {"type": "name", "properties": {"name": crs}}} if crs and "84" not in crs else {}
        write_features(path, features, **members)
    elif path.suffix == ".parquet":
        column = {"encoding": "WKB", "crs": crs and pyproj.CRS(crs).to_json_dict()}
        geo = {"primary_column": "geometry", "columns": {"geometry": column}}
        pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    else:
        pyogrio.write_arrow(
            table, path, layer=layer, geometry_name="geometry", geometry_type="Polygon", crs=crs
        )
    return path


def feature(outline, **properties):
    return {"type": "Feature", "properties": properties, "geometry": outline.__geo_interface__}


def write_features(path, features, **members):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}))
    return path


def only(tmp_path, options=None, **properties):
    path = write_features(tmp_path / "a.geojson", [feature(plot(0), **properties)])
    (building,) = read_site(path, SiteOptions(**options or {})).buildings
    return building


def snapshot(site):
    return [
        (b.id, b.origin, b.vertices.tobytes(), b.triangles.tobytes(), b.footprint, list(b.attributes.items()))
        for b in site.buildings
    ]


def size_m(building):
    return np.ptp(building.vertices, axis=0)


def volume_m3(building):
    return np.linalg.det(building.vertices.astype(float)[building.triangles]).sum() / 6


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


@pytest.mark.parametrize(
    ("properties", "options", "height_m"),
    [
        ({"HEIGHT": "12.5"}, {}, 12.5),
        ({"height": "12,5 m"}, {}, 12.5),
        ({"height": "100 ft"}, {}, 30.48),
        ({"height": "10'6\""}, {}, 3.2004),
        ({"height_ft": 100}, {}, 30.48),
        ({"height": 100}, {"height_unit": "ft"}, 30.48),
        ({"height": "12 m"}, {"height_unit": "ft"}, 12),
        ({"height": 0, "num_floors": 4}, {}, 12),
        ({"height": 5, "A16": 21}, {"height_field": "a16"}, 21),
        ({"height": float("nan")}, {"default_height_m": 7}, 7),
        ({"height": "tall"}, {}, 10),
    ],
)
def test_heights_become_metres(tmp_path, properties, options, height_m):
    assert size_m(only(tmp_path, options, **properties))[2] == pytest.approx(height_m)


def test_the_base_field_lifts_a_building_only_when_asked(tmp_path):
    lifted = only(tmp_path, {"base_field": "base"}, base=-2, height=30)
    assert lifted.has_elevation
    assert set(lifted.vertices[:, 2]) == {-2, 28}
    assert not only(tmp_path, base=-2).has_elevation
    assert not only(tmp_path, {"base_field": "base"}, base=-9999).has_elevation


@pytest.mark.parametrize(
    ("properties", "attributes"),
    [
        (
            {"NAME": " Hall ", "floors": 3.0, "x": None, "y": [1]},
            {"NAME": "Hall", "floors": "3", "name": "Hall"},
        ),
        ({"url": "javascript:alert(1)"}, {}),
        ({"url": "example.org/a"}, {"url": "https://example.org/a"}),
        ({"name": "Cafe\u0301\xa0Noord\ud800\0"}, {"name": "Café Noord"}),
    ],
)
def test_attributes_are_kept_as_text_that_is_safe_to_store_and_link(tmp_path, properties, attributes):
    assert only(tmp_path, **properties).attributes == attributes


@pytest.mark.parametrize("option", ["id_field", "height_field", "name_field", "base_field"])
def test_naming_a_missing_field_lists_the_fields(tmp_path, option):
    with pytest.raises(InputError, match=r"a\.geojson: has no field 'nope'.*: blank, storeys"):
        only(tmp_path, {option: "nope"}, storeys=2, blank=None)


@pytest.mark.parametrize("column", ["OBJECTID", "fid", "id", "gid"])
def test_row_numbers_do_not_collide_between_tiles(tmp_path, column):
    tiles = [
        read_site(write(tmp_path / f"{n}.geojson", street(6)[n : n + 3], **{column: [1, 2, 3]}))
        for n in (0, 3)
    ]
    assert len({building.id for tile in tiles for building in tile.buildings}) == 6


def test_a_geojson_feature_id_is_kept_unless_it_copies_a_row_number(tmp_path):
    features = [feature(plot(0)) | {"id": "way/7"}, feature(plot(1), OBJECTID=5001) | {"id": 5001}]
    site = read_site(write_features(tmp_path / "a.geojson", features))
    assert [building.id for building in site.buildings] == ["37.52009N127.02040E", "way/7"]
    assert site.derived_ids == 1


@pytest.mark.parametrize("ending", FORMATS)
def test_long_integer_ids_stay_exact_beside_a_missing_one(tmp_path, ending):
    path = write(tmp_path / f"a.{ending}", street(2), code=[111401670010122001, None])
    site = read_site(path, SiteOptions(id_field="code"))
    assert (site.buildings[0].id, site.derived_ids) == ("111401670010122001", 1)


def test_a_geopackage_key_can_be_asked_for_as_the_id(tmp_path):
    site = read_site(write(tmp_path / "a.gpkg", street(2)), SiteOptions(id_field="fid"))
    assert [building.id for building in site.buildings] == ["1", "2"]


def test_buildings_with_one_centre_get_different_ids_and_duplicates_merge(tmp_path):
    tower, podium = shapely.box(10, 10, 20, 20), shapely.box(0, 0, 30, 30)
    outlines = [in_degrees(outline) for outline in (tower, podium, podium - tower.buffer(2), tower)]
    site = read_site(write(tmp_path / "a.geojson", outlines))
    assert len(site.buildings) == 3
    assert read_site(write(tmp_path / "b.geojson", outlines[1:2])).buildings[0].id in {
        building.id for building in site.buildings if size_m(building)[0] > 29
    }


def test_features_that_share_an_id_are_one_building_in_either_order(tmp_path):
    wings = [
        feature(plot(0), id="a", height=5, name="Wing"),
        feature(plot(1, 20), id="a", height=9, name="Hall"),
    ]
    one, other = (read_site(write_features(tmp_path / "a.geojson", wings[::step])) for step in (1, -1))
    (building,) = one.buildings
    assert volume_m3(building) == pytest.approx(200 * 5 + 400 * 9, rel=1e-4)
    assert building.attributes["name"] == "Hall"
    assert snapshot(one) == snapshot(other)


def test_an_id_shared_across_a_city_is_reported(tmp_path):
    site = read_site(write(tmp_path / "a.geojson", [plot(0), plot(1), plot(500)], id=["a", "b", "a"]))
    assert [building.id for building in site.buildings] == ["b"]
    assert site.skipped[0].startswith("the 2 features with id a: spans ")


def ring(*points):
    return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [points]}}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("bad", "why"),
    [
        ({"type": "Feature", "geometry": None}, "no geometry"),
        (None, "malformed"),
        (ring([127, 37], [127, 38]), "malformed"),
        (ring([127, 37], [127, "x"], [127, 37.1]), "malformed"),
        (ring([127, 37], [127, float("nan")], [127.0001, 37], [127, 37]), "not finite"),
        (ring([5e5, 4e6], [5e5 + 9, 4e6], [5e5, 4e6 + 9]), "out of range"),
        (ring([127, 37], [127.0001, 37], [127.0002, 37]), "no area"),
        (ring([127, 37], [127.0001, 37], [0, 0]), "spans"),
        (feature(shapely.Point(127, 37)), "is a Point"),
        (feature(shapely.Polygon()), "no usable geometry"),
        (feature(shapely.Point(127, 37).buffer(1e-3, quad_segs=3000)), "12,001 points"),
        (feature(plot(5), height=2500), "height is 2500 m"),
    ],
)
def test_one_bad_feature_is_skipped_and_reported(tmp_path, bad, why):
    site = read_site(write_features(tmp_path / "a.geojson", [feature(plot(0)), bad, feature(plot(1))]))
    (report,) = site.skipped
    assert len(site.buildings) == 2
    assert report.startswith("feature 2: ") and why in report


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


@pytest.mark.parametrize("ending", [".shx", ".dbf"])
def test_a_missing_or_cut_companion_of_a_shapefile_is_named(tmp_path, ending):
    path = write(tmp_path / "a.shp", street(20), height=range(20))
    companion = path.with_suffix(ending)
    companion.write_bytes(companion.read_bytes()[:-40])
    with pytest.raises(InputError, match=f"a{ending} is cut short"):
        read_site(path)
    companion.unlink()
    with pytest.raises(InputError, match=f"a{ending} is missing"):
        read_site(path)


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_a_cut_file_is_refused_rather_than_read_in_part(tmp_path, ending, share):
    path = write(tmp_path / f"a.{ending}", street(200), height=range(200))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"a.{ending}: .*(cut short|empty)"):
        read_site(path)


@pytest.mark.parametrize("ending", [*FORMATS, "jsonl", "osm", "pbf", "osm.gz", "gml", "xml", "obj", "zip"])
def test_a_file_of_the_wrong_kind_cannot_point_at_another_file(tmp_path, ending):
    other = write(tmp_path / "other.geojson", street(1))
    layer = f'<OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>'
    path = tmp_path / f"a.{ending}"
    path.write_text(f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
    with pytest.raises(InputError, match=f"a.{ending}: "):
        read_site(path)


def test_a_plain_sqlite_file_is_not_opened_by_another_driver(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database, database:
        database.execute("create table houses (WKT_GEOMETRY text)")
        database.execute("insert into houses values (?)", [plot(0).wkt])
    with pytest.raises(InputError, match=r"a\.gpkg: "):
        read_site(tmp_path / "a.gpkg", SiteOptions(crs="EPSG:4326"))


@pytest.mark.parametrize(
    ("crs", "why"),
    [
        ({"type": "link", "properties": {"href": "other.prj"}}, "'a link' is not a known"),
        ({"type": "name", "properties": {"name": "+proj=longlat +nadgrids=other.gsb"}}, "another file"),
    ],
)
def test_a_crs_that_refers_to_another_file_is_not_followed(tmp_path, crs, why):
    with pytest.raises(InputError, match=why):
        read_site(write_features(tmp_path / "a.geojson", [feature(plot(0))], crs=crs))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("[" * 100_000, "nested too deeply"),
        ("[]", "neither GeoJSON nor CityJSON"),
        ('{"type": "FeatureCollection", "features": []}', "holds no buildings"),
        ('{"type": "FeatureCollection", "features": 3}', "not a well-formed FeatureCollection"),
        (json.dumps(feature(shapely.Point(127, 37))), "no usable buildings.*is a Point"),
    ],
    ids=range(5),
)
def test_json_without_buildings_says_why(tmp_path, text, why):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=why):
        read_site(tmp_path / "a.json")


def test_a_path_that_is_absent_a_folder_or_too_large_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(readers, "MAX_FILE_BYTES", 100)
    large = write(tmp_path / "a.geojson", street(2))
    for path, why in [
        (tmp_path / "b.gpkg", "No such file"),
        (tmp_path, "not a file"),
        (large, "limit is 100"),
    ]:
        with pytest.raises(InputError, match=why):
            read_site(path)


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
