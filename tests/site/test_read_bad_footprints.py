"""Features and files that cannot be used."""

import json
import sqlite3
from contextlib import closing

import pytest
import shapely
from footprint_files import (
    FORMATS,
    feature,
    plot,
    street,
    write,
    write_features,
)

from garosu.errors import InputError
from garosu.site import readers
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site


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
