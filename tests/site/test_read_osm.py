import gzip

import numpy as np
import osmium
import pytest

from garosu.errors import InputError
from garosu.geo import Position
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site

HELSINKI = Position(60.17, 24.94)


class Sketch:
    """OSM XML drawn in metres. Tags spell a colon as two underscores."""

    def __init__(self, sign=1):
        self.sign = sign
        self.nodes, self.ways, self.relations = {}, [], []

    def way(self, way_id, points, **tags):
        ids = [self.nodes.setdefault(point, self.sign * (len(self.nodes) + 1)) for point in points]
        refs = "".join(f'<nd ref="{node}"/>' for node in ids)
        self.ways.append(f'<way id="{way_id}">{refs}{self._tags(tags)}</way>')
        return self

    def box(self, way_id, west, south, east, north, **tags):
        return self.way(
            way_id, [(west, south), (east, south), (east, north), (west, north), (west, south)], **tags
        )

    def relation(self, relation_id, roles, **tags):
        members = "".join(f'<member type="way" ref="{way}" role="{role}"/>' for way, role in roles.items())
        self.relations.append(f'<relation id="{relation_id}">{members}{self._tags(tags)}</relation>')
        return self

    def write(self, path, backwards=False):
        places = {node: HELSINKI.moved(*point) for point, node in self.nodes.items()}
        nodes = [f'<node id="{node}" lat="{at.lat:.7f}" lon="{at.lon:.7f}"/>' for node, at in places.items()]
        lines = [*nodes, *self.ways, *self.relations][:: -1 if backwards else 1]
        path.write_text("\n".join(['<osm version="0.6">', *lines, "</osm>"]), encoding="utf-8")
        return path

    def read(self, folder):
        return read_site(self.write(folder / "a.osm"))

    @staticmethod
    def _tags(tags):
        return "".join(f'<tag k="{key.replace("__", ":")}" v="{value}"/>' for key, value in tags.items())


def volumes_m3(site):
    return {b.id: np.linalg.det(b.vertices.astype(float)[b.triangles]).sum() / 6 for b in site.buildings}


def about(volumes):
    return pytest.approx(volumes, rel=5e-3)


def courtyard_block(sign=1):
    """The outer ring is in two ways that run against each other."""
    return (
        Sketch(sign)
        .way(sign * 1, [(0, 0), (30, 0), (30, 30)])
        .way(sign * 2, [(0, 0), (0, 30), (30, 30)])
        .box(sign * 3, 10, 10, 20, 20)
        .box(sign * 4, 40, 0, 50, 10, building="house", building__levels=2, roof__levels=1)
        .box(sign * 5, 60, 0, 70, 10, landuse="grass")
        .box(sign * 6, 80, 0, 90, 10, building="no")
        .relation(
            sign * 45,
            {sign * 1: "outer", sign * 2: "outer", sign * 3: "inner"},
            type="multipolygon",
            building="yes",
            height="20 m",
        )
    )


def test_xml_gzip_and_pbf_give_ways_and_multipolygons_with_their_holes(tmp_path):
    xml = courtyard_block().write(tmp_path / "a.osm")
    (tmp_path / "a.osm.gz").write_bytes(gzip.compress(xml.read_bytes()))
    (tmp_path / "export.xml").write_bytes(xml.read_bytes())
    with osmium.SimpleWriter(tmp_path / "a.osm.pbf") as writer:
        for entity in osmium.FileProcessor(xml):
            writer.add(entity)
    for name in ("a.osm", "a.osm.gz", "export.xml", "a.osm.pbf"):
        site = read_site(tmp_path / name)
        assert volumes_m3(site) == about({"r45": 800 * 20, "w4": 100 * 9})
        assert (site.defaulted_heights, site.derived_ids, site.skipped) == (0, 0, [])


def test_unsorted_files_with_negative_ids_read_as_editors_write_them(tmp_path):
    site = read_site(courtyard_block(sign=-1).write(tmp_path / "a.osm", backwards=True))
    assert volumes_m3(site) == about({"r-45": 800 * 20, "w-4": 100 * 9})


def test_positions_may_be_written_in_the_ways(tmp_path):
    places = [HELSINKI.moved(*point) for point in [(0, 0), (20, 0), (0, 20), (0, 0)]]
    refs = "".join(
        f'<nd ref="{n % 3 + 1}" lat="{at.lat:.7f}" lon="{at.lon:.7f}"/>' for n, at in enumerate(places)
    )
    (tmp_path / "a.osm").write_text(
        f'<osm version="0.6"><way id="1">{refs}<tag k="building" v="yes"/></way></osm>'
    )
    assert volumes_m3(read_site(tmp_path / "a.osm")) == about({"w1": 2000})


def test_parts_that_fill_an_outline_replace_it(tmp_path):
    sketch = Sketch().box(1, 0, 0, 30, 10, building="yes", height=50)
    sketch.box(2, 0, 0, 10, 10, building__part="yes")
    sketch.box(3, 10, 0, 20, 10, building__part="yes", min_height=6, height=9)
    sketch.box(4, 20, 0, 30, 10, building__part="yes", building__min_level=1, building__levels=5)
    assert volumes_m3(sketch.read(tmp_path)) == about({"w1": 100 * (50 + 3 + 12)})


def test_a_lone_tower_part_leaves_the_rest_of_its_building_standing(tmp_path):
    sketch = Sketch().box(1, 0, 0, 30, 10, building="church").box(9, 30, 0, 40, 10, building="yes", height=5)
    site = sketch.box(2, 0, 0, 10, 10, building__part="yes", height=40).read(tmp_path)
    assert volumes_m3(site) == about({"w1": 100 * 40 + 200 * 10, "w9": 500})
    assert site.defaulted_heights == 1


def test_a_building_relation_names_its_outline_and_claims_its_parts(tmp_path):
    sketch = Sketch().box(1, 0, 0, 10, 10).box(2, 10, 0, 20, 10, building__part="yes", height=4)
    site = sketch.relation(3, {1: "outline", 2: "part"}, type="building", name="Hall").read(tmp_path)
    assert volumes_m3(site) == about({"w1": 1000 + 400})
    assert site.buildings[0].attributes["name"] == "Hall"


@pytest.mark.parametrize(
    ("tags", "hides"),
    [
        ({"building": "roof"}, False),
        ({"building": "yes", "location": "underground"}, False),
        ({"building": "yes", "building__levels": 0, "building__levels__underground": 2}, False),
        ({"building": "yes", "building__levels": 3, "building__levels__underground": 2}, True),
        ({"building": "yes", "layer": -1}, True),
    ],
)
def test_canopies_and_underground_buildings_hide_nothing(tmp_path, tags, hides):
    site = Sketch().box(1, 0, 0, 10, 10, **tags).read(tmp_path)
    assert (len(site.buildings[0].triangles) > 0, site.hiding_nothing) == (hides, 0 if hides else 1)
    assert hides or site.defaulted_heights == 0


def test_tags_become_a_name_an_address_and_a_link(tmp_path):
    address = {"addr__street": "Mannerheimintie", "addr__housenumber": 2, "addr__city": "Helsinki"}
    sketch = Sketch().box(1, 0, 0, 9, 9, building="yes", name="Talo", wikipedia="fi:Iso talo", **address)
    attributes = sketch.read(tmp_path).buildings[0].attributes
    assert [attributes[key] for key in ("name", "address", "url", "addr:city")] == [
        "Talo",
        "Mannerheimintie 2, Helsinki",
        "https://fi.wikipedia.org/wiki/Iso_talo",
        "Helsinki",
    ]


def test_what_an_extract_cuts_or_a_mapper_left_open_is_reported(tmp_path):
    sketch = Sketch().box(1, 0, 0, 10, 10, building="yes").box(2, 20, 0, 30, 10, building="yes")
    sketch.way(3, [(40, 0), (50, 0), (50, 10), (40, 10)], building="yes")
    sketch.box(4, 60, 0, 70, 10, building__part="yes")
    sketch.relation(5, {3: "outer"}, type="multipolygon", building="yes")
    sketch.relation(6, {99: "outer"}, type="multipolygon", building="yes")
    del sketch.nodes[30, 10]
    site = sketch.read(tmp_path)
    assert [building.id for building in site.buildings] == ["w1"]
    assert sorted(site.skipped) == [
        "r5: its ways do not close into rings",
        "r6: some of its nodes or ways are not in the file",
        "w2: some of its nodes or ways are not in the file",
        "w3: is not a closed way",
        "w4: is a part that lies in no building",
    ]


def test_a_cut_file_a_map_without_buildings_and_a_crs_are_refused(tmp_path):
    path = Sketch().box(1, 0, 0, 9, 9, landuse="grass").write(tmp_path / "a.osm")
    with pytest.raises(InputError, match="holds no buildings"):
        read_site(path)
    with pytest.raises(InputError, match="always in WGS84"):
        read_site(path, SiteOptions(crs="EPSG:3067"))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read_site(path)
