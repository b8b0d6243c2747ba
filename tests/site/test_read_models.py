"""CityJSON, CityGML and OBJ, all written from one planted solid."""

import json

import numpy as np
import pyproj
import pytest
import shapely

from garosu.errors import InputError
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site

AMERSFOORT = np.array([155_000, 463_000, 0])
DUTCH = SiteOptions(crs="EPSG:28992")
NOTCHED = shapely.Polygon([(0, 0), (20, 0), (20, 20), (12, 20), (12, 8), (8, 8), (8, 20), (0, 20)])
PIERCED = NOTCHED - shapely.box(2, 2, 5, 5)
SQUARE = shapely.box(0, 0, 10, 10)


def solid(outline, height, at=AMERSFOORT):
    """Outward faces, each a list of rings: the roof, the floor, and then the walls."""
    rings = [np.array(ring.coords[:-1]) for ring in shapely.get_rings(shapely.orient_polygons(outline))]
    faces = [
        [[(*point, height) for point in ring] for ring in rings],
        [[(*point, 0) for point in ring[::-1]] for ring in rings],
    ]
    for ring in rings:
        for a, b in zip(ring, np.roll(ring, -1, axis=0), strict=True):
            faces.append([[(*a, 0), (*b, 0), (*b, height), (*a, height)]])
    return [[np.array(ring) + at for ring in face] for face in faces]


def beside(east_m):
    return AMERSFOORT + np.array([east_m, 0, 0])


def volumes_m3(site):
    return {b.id: np.linalg.det(b.vertices.astype(float)[b.triangles]).sum() / 6 for b in site.buildings}


def about(volumes):
    return pytest.approx(volumes, rel=1e-3)


def footprint_m2(building):
    return shapely.from_wkb(building.footprint).area * np.prod(building.origin.metres_per_degree())


def city_document(objects, kind="CityJSON", crs="https://www.opengis.net/def/crs/EPSG/0/7415"):
    """Each object's `levels` maps a level of detail to faces."""
    vertices = []

    def rows(ring):
        vertices.extend(np.round((ring - AMERSFOORT) * 1e6).tolist())
        return list(range(len(vertices) - len(ring), len(vertices)))

    for city_object in objects.values():
        city_object["geometry"] = [
            {"type": "Solid", "lod": lod, "boundaries": [[list(map(rows, face)) for face in faces]]}
            for lod, faces in city_object.pop("levels", {}).items()
        ]
    document = {"type": kind, "CityObjects": objects, "vertices": vertices}
    if kind == "CityJSON":
        document["transform"] = {"scale": [1e-6] * 3, "translate": AMERSFOORT.tolist()}
        document["metadata"] = {"referenceSystem": crs}
    return document


def read_cityjson(folder, objects, **header):
    (folder / "a.city.json").write_text(json.dumps(city_document(objects, **header)))
    return read_site(folder / "a.city.json")


def building(levels, **members):
    return {"type": "Building", "levels": levels, **members}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_concave_faces_with_holes_keep_their_volume_at_any_tilt(tmp_path, seed):
    turn, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))
    turn *= np.linalg.det(turn)
    faces = [[ring @ turn + AMERSFOORT for ring in face] for face in solid(PIERCED, 6, at=0)]
    site = read_cityjson(tmp_path, {"a": building({"2": faces})})
    assert volumes_m3(site) == about({"a": PIERCED.area * 6})
    assert len(site.buildings[0].vertices) == 24


def test_cityjson_gives_only_buildings_at_their_highest_level_with_their_parts(tmp_path):
    part = {"type": "BuildingPart", "parents": ["b"]}
    objects = {
        "a": building(
            {
                "1.2": solid(SQUARE, 3),
                "2.2": solid(PIERCED, 6, AMERSFOORT + np.array([0, 0, 400])),
                "1.3": solid(SQUARE, 4),
            },
            attributes={"name": "Hall", "storeys": 2},
            address=[{"ThoroughfareName": "Breestraat", "ThoroughfareNumber": "1"}],
        ),
        "b": building({"1": solid(SQUARE, 99, beside(50))}, children=["b-1"]),
        "b-1": part | {"levels": {"2": solid(SQUARE, 5, beside(50))}, "children": ["b-2", "b-1"]},
        "b-2": part | {"levels": {"1": solid(SQUARE, 2, beside(60))}},
        "road": {"type": "Road", "levels": {"1": solid(SQUARE, 1, beside(90))}},
    }
    site = read_cityjson(tmp_path, objects)
    hall, parted = site.buildings
    assert volumes_m3(site) == about({"a": PIERCED.area * 6, "b": 700})
    assert (footprint_m2(hall), footprint_m2(parted)) == about((PIERCED.area, 200))
    assert (hall.has_elevation, hall.vertices[:, 2].min(), site.crs) == (True, 400, "EPSG:7415")
    assert (hall.attributes["name"], hall.attributes["address"]) == ("Hall", "Breestraat 1")


def test_a_building_with_only_a_footprint_is_extruded(tmp_path):
    site = read_cityjson(
        tmp_path, {"a": building({"0": solid(SQUARE, 0)[:1]}, attributes={"measuredHeight": 7})}
    )
    assert volumes_m3(site) == about({"a": 700})
    assert not site.buildings[0].has_elevation


def test_cityjsonseq_uses_the_first_line_s_transform_and_refuses_a_cut_line(tmp_path):
    features = [
        city_document({name: building({"1": solid(SQUARE, height, beside(10 * height))})}, "CityJSONFeature")
        for name, height in (("a", 3), ("b", 5))
    ]
    text = "\n".join(map(json.dumps, [city_document({}), *features]))
    (path := tmp_path / "a.city.jsonl").write_text(text)
    assert volumes_m3(read_site(path)) == about({"a": 300, "b": 500})
    path.write_text(text[:-9])
    with pytest.raises(InputError, match="line 3 is cut short"):
        read_site(path)


@pytest.mark.filterwarnings("error")
def test_broken_city_objects_are_reported_and_broken_faces_are_mended(tmp_path):
    bow_tie = [np.array([(0, 0, 0), (9, 0, 9), (9, 0, 0), (0, 0, 3)]) + beside(30)]
    slivers = [[AMERSFOORT + np.zeros((n, 3))] for n in (1, 4)]
    objects = {
        "good": building({"1": solid(SQUARE, 3) + slivers}),
        "twisted": building({"2": [bow_tie]}),
        "bare": building({}),
        "nan": building({"1": solid(SQUARE, np.nan)}),
        "orphan": {"type": "BuildingPart", "parents": ["gone"]},
        "index": building({"1": solid(SQUARE, 3)}),
    }
    document = city_document(objects)
    del document["vertices"][-1]
    (tmp_path / "a.json").write_text(json.dumps(document))
    site = read_site(tmp_path / "a.json")
    assert sorted(report.split(":")[0] for report in site.skipped) == ["bare", "index", "nan", "orphan"]
    assert volumes_m3(site)["good"] == about(300)
    a, b, c = site.buildings[1].vertices[site.buildings[1].triangles].transpose(1, 0, 2)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == about(3 * 2.25 / 2 + 9 * 6.75 / 2)


def gml_polygon(face, polygon_id=None):
    rings = [" ".join(map(repr, [*ring.ravel().tolist(), *ring[0].tolist()])) for ring in face]
    sides = ["exterior", *["interior"] * (len(face) - 1)]
    inside = "".join(
        f"<gml:{side}><gml:LinearRing><gml:posList>{ring}</gml:posList></gml:LinearRing></gml:{side}>"
        for side, ring in zip(sides, rings, strict=True)
    )
    attribute = f' gml:id="{polygon_id}"' if polygon_id else ""
    return f"<gml:surfaceMember><gml:Polygon{attribute}>{inside}</gml:Polygon></gml:surfaceMember>"


def gml_solid(lod, members):
    shell = f"<gml:exterior><gml:CompositeSurface>{''.join(members)}</gml:CompositeSurface></gml:exterior>"
    return f"<b:lod{lod}Solid><gml:Solid>{shell}</gml:Solid></b:lod{lod}Solid>"


def gml_link(target):
    return f'<gml:surfaceMember xlink:href="{target}"/>'


def write_citygml(folder, buildings, crs="urn:ogc:def:crs:EPSG::7415", prologue=""):
    members = "".join(
        f'<cityObjectMember><b:Building gml:id="{name}">{body}</b:Building></cityObjectMember>'
        for name, body in buildings.items()
    )
    envelope = f'<gml:boundedBy><gml:Envelope srsName="{crs}"/></gml:boundedBy>' if crs else ""
    (folder / "a.gml").write_text(
        f'{prologue}<CityModel xmlns="http://www.opengis.net/citygml/2.0" xmlns:gml="http://www.opengis.net/gml"'
        ' xmlns:b="http://www.opengis.net/citygml/building/2.0" xmlns:xlink="http://www.w3.org/1999/xlink">'
        f"{envelope}{members}</CityModel>"
    )
    return folder / "a.gml"


def gml_box(height, at=AMERSFOORT, lod=1):
    return gml_solid(lod, map(gml_polygon, solid(SQUARE, height, at)))


def test_citygml_follows_links_and_parts_and_takes_each_face_once(tmp_path):
    faces = solid(PIERCED, 6)
    walls = "".join(gml_polygon(face, f"p{n}") for n, face in enumerate(faces))
    body = (
        '<gml:name>Hall</gml:name><stringAttribute name="use"><value>shop</value></stringAttribute>'
        "<b:address><Address><ThoroughfareName>Breestraat</ThoroughfareName></Address></b:address>"
        + gml_box(99)
        + gml_solid(2, (gml_link(f"#p{n}") for n in range(len(faces))))
        + "<b:boundedBy><b:WallSurface><gml:name>Wall</gml:name>"
        f"<b:lod2MultiSurface>{walls}</b:lod2MultiSurface></b:WallSurface></b:boundedBy>"
        f"<b:interiorRoom><b:Room>{gml_box(2, lod=4)}</b:Room></b:interiorRoom>"
        f"<b:consistsOfBuildingPart><b:BuildingPart>{gml_box(4, beside(20), 2)}</b:BuildingPart>"
        "</b:consistsOfBuildingPart>"
    )
    site = read_site(write_citygml(tmp_path, {"a": body}))
    assert volumes_m3(site) == about({"a": PIERCED.area * 6 + 400})
    assert site.buildings[0].attributes == {
        "name": "Hall",
        "use": "shop",
        "address": "Breestraat",
        "ThoroughfareName": "Breestraat",
    }


@pytest.mark.parametrize(
    ("name", "crs", "lat", "lon", "north_first", "unit_m"),
    [
        ("http://www.opengis.net/def/crs/EPSG/0/6697", "EPSG:6668", 35.7, 139.7, True, 1),
        ("EPSG:4326", "EPSG:4326", 52.4, 4.9, True, 1),
        ("EPSG:3879", "EPSG:3879", 60.2, 24.9, True, 1),
        ("EPSG:3879", "EPSG:3879", 60.2, 24.9, False, 1),
        ("urn:adv:crs:ETRS89_UTM32*DE_DHHN2016_NH", "EPSG:25832", 50.9, 7, False, 1),
        ("urn:ogc:def:crs,crs:EPSG:6.12:25833,crs:EPSG:6.12:5783", "EPSG:25833", 52.5, 13.4, False, 1),
        ("EPSG:2263", "EPSG:2263", 40.7, -74, False, 0.3048),
        ("EPSG:2263+5703", "EPSG:2263", 40.7, -74, False, 1),
    ],
)
def test_citygml_lands_in_place_in_either_axis_order(tmp_path, name, crs, lat, lon, north_first, unit_m):
    to_file = pyproj.Transformer.from_crs(
        f"+proj=aeqd +lat_0={lat} +lon_0={lon} +datum=WGS84", crs, always_xy=True
    )

    def written(ring):
        plan = to_file.transform(*ring[:, :2].T)
        return np.column_stack([*plan[:: -1 if north_first else 1], ring[:, 2] / unit_m])

    faces = [list(map(written, face)) for face in solid(shapely.box(-10, -5, 10, 5), 6, at=0)]
    (box,) = read_site(write_citygml(tmp_path, {"a": gml_solid(1, map(gml_polygon, faces))}, name)).buildings
    assert np.hypot(*box.origin.offsets_m(lat, lon)) < 0.01
    assert np.ptp(box.vertices, axis=0) == about([20, 10, 6])


def test_links_that_loop_or_leave_the_file_cost_only_their_building(tmp_path):
    loop = f'<b:lod1Solid><gml:Solid gml:id="s">{gml_link("#s")}</gml:Solid></b:lod1Solid>'
    buildings = {"a": gml_box(3), "loop": loop, "away": gml_solid(1, [gml_link("other.gml#p")])}
    assert read_site(write_citygml(tmp_path, buildings)).skipped == [
        "loop: has no surfaces",
        "away: links to other.gml#p, which is not in the file",
    ]


def test_citygml_that_is_unsafe_cut_or_without_a_crs_is_refused(tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    entity = f'<!DOCTYPE CityModel [<!ENTITY e SYSTEM "{(tmp_path / "secret.txt").as_uri()}">]>'
    for body, header, why in [
        ("<gml:name>&e;</gml:name>", {"prologue": entity}, "entities"),
        ("<a>" * 5000 + "</a>" * 5000, {}, "depth"),
        ("<gml:name>", {}, "cut short"),
        ("", {"crs": None}, "names no coordinate reference system"),
        ('<gml:Envelope srsName="EPSG:25832"/>', {}, "mixes coordinate reference systems"),
    ]:
        with pytest.raises(InputError, match=why):
            read_site(write_citygml(tmp_path, {"a": body + gml_box(3)}, **header))


def obj_faces(faces, y_up=False):
    """With negative indices, and texture and normal indices beside them."""
    lines = []
    for (ring,) in faces:
        lines += [f"v {x} {z} {-y}" if y_up else f"v {x} {y} {z} 0.5 0.5 0.5" for x, y, z in ring]
        lines.append("f " + " ".join(f"{index}/1/1" for index in range(-len(ring), 0)))
    return "\n".join(lines)


def read_obj(folder, *blocks, options=DUTCH):
    (folder / "hall.obj").write_bytes(b"# Geb\xe4ude\nmtllib absent.mtl\n" + "\n".join(blocks).encode())
    return read_site(folder / "hall.obj", options)


@pytest.mark.parametrize("keyword", ["o", "g"])
def test_obj_objects_or_groups_are_buildings(tmp_path, keyword):
    first, second = obj_faces(solid(NOTCHED, 6)), obj_faces(solid(SQUARE, 3, beside(20)))
    site = read_obj(tmp_path, f"{keyword} Town hall", first, f"{keyword} 17", second)
    assert volumes_m3(site) == about({"Town hall": NOTCHED.area * 6, "17": 300})


@pytest.mark.parametrize("names", [("", ""), ("g roof", "g walls"), ("o Cube.001", "")])
def test_an_obj_without_named_buildings_is_one_named_after_the_file(tmp_path, names):
    faces = solid(NOTCHED, 6)
    site = read_obj(tmp_path, names[0], obj_faces(faces[:2]), names[1], obj_faces(faces[2:]))
    assert volumes_m3(site) == about({"hall": NOTCHED.area * 6})


def test_an_obj_needs_its_crs_and_its_up_axis(tmp_path):
    block = obj_faces(solid(SQUARE, 3), y_up=True)
    with pytest.raises(InputError, match="names no coordinate reference system"):
        read_obj(tmp_path, block, options=SiteOptions())
    with pytest.raises(InputError, match="out of range"):
        read_obj(tmp_path, block)
    site = read_obj(tmp_path, block, options=SiteOptions(crs="EPSG:28992", up_axis="y"))
    assert volumes_m3(site) == about({"hall": 300})


def test_bad_obj_objects_are_skipped_and_bad_lines_are_named(tmp_path):
    good, ground = obj_faces(solid(SQUARE, 3)), obj_faces(solid(SQUARE, 0)[:1])
    site = read_obj(tmp_path, "o a", good, "o b", "f 1 2 \\\n 999", "o c", "f 0 1 2", "o ground", ground)
    assert [report.split(":")[0] for report in site.skipped] == ["b", "c", "ground"]
    with pytest.raises(InputError, match="line 3 is cut short"):
        read_obj(tmp_path, "v 1 2")
