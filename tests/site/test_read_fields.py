"""Heights, attributes and ids, from the fields of footprints."""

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
