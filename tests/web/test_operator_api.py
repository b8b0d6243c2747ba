import json
import socket
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from io import BytesIO

import numpy as np
import pyogrio
import pytest
import shapely
from facade_photos import query_photo, reference_photo
from PIL import Image
from planted import HERE
from store import street
from web.serving import AT_THE_STREET, FACTS, east_and_heading, footprints, lines_of

import garosu
from garosu_services.cli.coverage import coverage


def named(server, seed):
    return server.visitor.recognize(query_photo(seed)).json()["building_id"]


def test_captures_are_added_listed_and_removed(serve, db):
    server = serve(db)
    api = server.operator
    for seed, collection in enumerate(["old", "new"]):
        fields = {
            "id": f"a/../{seed}",
            "building_id": f"way/{seed}",
            "collection": collection,
            **AT_THE_STREET,
        }
        job = api.ok("POST", "/v1/captures", files={"image": ("x/r.jpg", reference_photo(seed))}, data=fields)
        assert (job["status"], job["change"], job["name"]) == ("indexed", "added", "r.jpg")
    assert named(server, 1) == "way/1"
    assert api.ok("GET", "/v1/capture", params={"id": "a/../1"})["building_ids"] == ["way/1"]
    assert [c["record"]["id"] for c in api.ok("GET", "/v1/captures?collection=old")] == ["a/../0"]
    assert api.ok("GET", "/v1/building/views?id=way/0") == [{"capture_id": "a/../0", "view": 0}]

    for query in ("", "colection=old&bbox=-180,-90,180,90", "id=a/../0&collection=new"):
        assert api.delete(f"/v1/captures?{query}").status_code == 400
    assert api.ok("DELETE", "/v1/captures?collection=old&dry_run=true") == ["a/../0"]
    assert api.ok("GET", "/v1/info")["photos"] == 2
    assert api.ok("DELETE", "/v1/captures?id=a/../1") == ["a/../1"]
    assert named(server, 1) is None


def test_a_failed_job_is_listed_and_retried(serve, db, tmp_path):
    db.add(garosu.Capture(late := tmp_path / "late.jpg", "b"))
    api = serve(db).operator
    (job,) = api.ok("GET", "/v1/jobs?status=failed")
    assert "no such file" in job["reason"]
    late.write_bytes(reference_photo(0))
    assert api.ok("POST", "/v1/jobs/retry", json={"ids": [job["id"]]})[0]["change"] == "added"


def test_a_site_is_tried_and_then_imported_with_progress(serve, db):
    db.add(street.panorama())
    server, files = serve(db), {"file": ("My Street.GeoJSON", footprints("front", "opposite"))}
    tried = server.operator.ok("POST", "/v1/site", files=files, data={"dry_run": True})["changes"]
    assert (tried["source"], tried["added"], db.buildings()) == ("My Street.GeoJSON", 2, [])
    *progress, last = lines_of(server.operator, "/v1/site", files=files)
    assert (progress[-1], last["result"]["panoramas_extracted"]) == ({"done": 1, "total": 1}, 1)
    assert named(server, street.FRONT) == "front"

    other = {"file": ("My Street.GeoJSON", footprints("behind"))}
    failure = lines_of(server.operator, "/v1/site", files=other)[-1]
    assert (failure["code"], failure["source"]) == ("INVALID_ARGUMENT", "My Street.GeoJSON")
    assert "the field source" in failure["cause"] and "--" not in failure["cause"]
    unknown = server.operator.get("/v1/building?id=nowhere").json()
    assert unknown["error"] == "building nowhere: is not in the database"


def write_layer(path, building_id):
    geometry, ids = shapely.to_wkb([street.footprint("front")]), np.array([building_id], object)
    pyogrio.raw.write(path, geometry, [ids], ["id"], crs="EPSG:4326", geometry_type="Polygon")


def test_a_shapefile_arrives_with_its_parts_and_leaves_nothing_behind(serve, db, tmp_path, monkeypatch):
    write_layer(tmp_path / "town.shp", "hall")
    (spool := tmp_path / "a/spool").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    api = serve(db).operator
    files = [("file", (f"../../{path.name}", path.read_bytes())) for path in tmp_path.glob("town.*")]
    failure = api.post("/v1/site", files=[f for f in files if not f[1][0].endswith(".dbf")]).json()
    assert failure["error"].startswith("town.shp: town.dbf is missing")
    assert api.ok("POST", "/v1/site", files=files)["changes"]["source"] == "town.shp"
    assert [building.id for building in db.buildings()] == ["hall"]
    assert list(spool.parent.rglob("*")) == [spool]


def virtual_table(folder, module_call):
    """A GeoPackage whose one layer SQLite would read from elsewhere."""
    write_layer(path := folder / "virtual.gpkg", "own")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("DROP TABLE virtual; PRAGMA writable_schema = ON")
        statement = f"CREATE VIRTUAL TABLE virtual USING {module_call}"
        connection.execute(
            "INSERT INTO sqlite_master VALUES ('table', 'virtual', 'virtual', 0, ?)", [statement]
        )
        connection.execute("UPDATE gpkg_geometry_columns SET column_name = 'geometry'")
        connection.commit()
    content = path.read_bytes()
    path.unlink()
    return content


def test_a_site_file_cannot_make_the_server_open_another(shared_server, tmp_path):
    (private := tmp_path / "private.geojson").write_bytes(footprints("behind"))
    write_layer(tmp_path / "private.shp", "behind")
    (tmp_path / "private.txt").write_text("<a> +proj=longlat +datum=WGS84 <>")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/x"
        uploads = []
        for target in (private, f"/vsicurl/{url}", url):
            vrt = f"<OGRVRTDataSource><OGRVRTLayer name='private'><SrcDataSource>{target}</SrcDataSource>"
            vrt = (vrt + "</OGRVRTLayer></OGRVRTDataSource>").encode()
            uploads += [
                (f"a.{ending}", vrt) for ending in ("vrt", "gpkg", "shp", "geojson", "gml", "vrt.gpkg")
            ]
            uploads += [("a.gpkg", b"SQLite format 3\0" + vrt), ("a.gpkg", str(target).encode())]
            entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{target}">]>'
            uploads += [("a.gml", f"{entity}<CityModel>&e;</CityModel>".encode())]
            uploads += [("a.osm", f'{entity}<osm version="0.6">&e;</osm>'.encode())]
            uploads += [("a.obj", f"mtllib {target}\ncall {target}\n".encode())]
            linked = json.loads(footprints("front")) | {
                "crs": {"type": "link", "properties": {"href": str(target)}}
            }
            uploads += [("a.geojson", json.dumps(linked).encode())]
            uploads += [("a.gpkg", virtual_table(tmp_path, f"VirtualOGR('{target}')"))]
        uploads += [("a.gpkg", virtual_table(tmp_path, f"VirtualShape('{tmp_path}/private', UTF-8, 4326)"))]
        attempts = [({"file": upload}, {}) for upload in uploads]
        attempts += [
            ({"file": ("a.geojson", footprints("front"))}, {"crs": f"+init={tmp_path}/private.txt:a"})
        ]
        for files, fields in attempts:
            response = shared_server.operator.post("/v1/site", files=files, data={"dry_run": True, **fields})
            assert (response.status_code, "behind" in response.text) == (400, False), files["file"][0]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_table_is_read_without_looking_for_its_images(shared_server, tmp_path):
    (tmp_path / "here.jpg").touch()
    table = f"file;latitude;longitude;heading\n{tmp_path}/HERE;1,5;2;-90\n"
    assert shared_server.operator.ok("POST", "/v1/tables", files={"table": ("t.csv", table)}) == [
        {"image": f"{tmp_path}/HERE", "mask": None, "fields": {"lat": 1.5, "lon": 2, "heading": 270}}
    ]
    failure = shared_server.operator.post("/v1/tables", files={"table": ("t.csv", table + "a;x;2;3")}).json()
    assert failure["source"].startswith("t.csv, line 3")


def test_a_building_is_edited_removed_and_restored(serve, street_db):
    server = serve(street_db)
    api = server.operator
    edited = api.ok("PATCH", "/v1/building?id=front", json={"name": "Museum", "url": ""})
    assert edited["attributes"] == {"name": "Museum", "address": FACTS["address"]}
    api.ok("DELETE", "/v1/building?id=front&dry_run=true")
    assert api.delete("/v1/building?id=front&dryrun=true").json()["source"] == "dryrun"
    assert not api.ok("GET", "/v1/building?id=front")["removed"]
    api.ok("DELETE", "/v1/building?id=front")
    assert [b["id"] for b in api.ok("GET", "/v1/buildings") if b["removed"]] == ["front"]
    api.ok("POST", "/v1/building/restore?id=front")
    assert named(server, street.FRONT) == "front"
    assert api.get("/v1/building?id=nowhere").json()["source"] == "building nowhere"


def test_a_pose_is_previewed_without_being_stored_and_then_corrected(serve, street_db):
    api = serve(street_db).operator
    plain, turned = (api.get(f"/v1/capture/preview?id=p&width=256{more}") for more in ("", "&heading_deg=20"))
    assert Image.open(BytesIO(plain.content)).size == (256, 128)
    assert (turned.content != plain.content, street_db.pose_of("p").heading_deg) == (True, 0)
    api.ok("PATCH", "/v1/capture/pose?id=p", json={"heading_deg": -2, "east_m": 1})
    assert east_and_heading(street_db) == pytest.approx((1, 358), abs=1e-6)


def test_a_database_is_exported_imported_and_reindexed(serve, shared_server, db):
    archive, server = shared_server.operator.get("/v1/export").content, serve(db)
    failure = server.operator.post("/v1/import", files={"archive": ("cut.zip", archive[:-99])}).json()
    assert failure["error"].startswith("cut.zip: is not a whole archive")
    outcomes = server.operator.ok("POST", "/v1/import", files={"archive": ("a.zip", archive)})
    assert [outcome["status"] for outcome in outcomes] == ["added"]
    assert lines_of(server.operator, "/v1/reindex")[-2] == {"done": 1, "total": 1}
    assert named(server, street.FRONT) == "front"
    assert "nonsense" in server.operator.post("/v1/reindex", data={"profile": "nonsense"}).json()["error"]


def test_coverage_counts_views_and_their_age_and_a_gis_reads_it(serve, street_db, tmp_path):
    panorama_views, recently = len(street_db.views_of("front")), datetime(2024, 1, 2, tzinfo=UTC)
    street_db.add(
        [
            garosu.Capture(reference_photo(0), "front", captured_at=recently),
            garosu.Capture(reference_photo(3), "kiosk", position=HERE),
            garosu.Capture(reference_photo(4), "lost"),
        ]
    )
    street_db.remove_building("opposite")
    served = serve(street_db).operator.ok("GET", "/v1/coverage")
    found = {feature["properties"]["id"]: feature for feature in served["features"]}
    assert found["front"]["properties"] == {
        "id": "front",
        "name": FACTS["name"],
        "address": FACTS["address"],
        "status": "recognisable",
        "views": panorama_views + 1,
        "captures": 2,
        "oldest": "2020-05-01",
        "newest": "2024-01-02",
        "age_days": (datetime.now(UTC) - recently).days,
    }
    assert [found[id_]["properties"]["status"] for id_ in ("behind", "opposite")] == ["unseen", "removed"]
    assert (found["kiosk"]["geometry"]["coordinates"], found["lost"]["geometry"]) == (
        [HERE.lon, HERE.lat],
        None,
    )

    coverage(street_db.info().path, out := tmp_path / "coverage.geojson")
    assert json.loads(out.read_bytes()) == served
    _, _, shapes, (ids, *_) = pyogrio.raw.read(out)
    front = shapely.from_wkb(shapes[list(ids).index("front")])
    assert shapely.hausdorff_distance(front, street.footprint("front")) < 1e-7
