"""Every test here runs twice: on a folder, and on a running system."""

# ruff: noqa: B023 (each step is run within its turn of the loop)

import random
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from facade_photos import query_photo, reference_photo
from planted import HERE
from running import GAROSU, System, eventually
from store import street
from store.checks import candidates, ids, named, photo, statuses

import garosu
from garosu import Capture, DatabaseError, InputError, Selection
from garosu.captures.gather import read_queries


@pytest.fixture(scope="module")
def image_root(tmp_path_factory):
    return tmp_path_factory.mktemp("root")


@pytest.fixture(scope="module")
def system(tmp_path_factory, image_root):
    with System(tmp_path_factory.mktemp("system"), image_root=image_root) as running:
        yield running


@pytest.fixture
def address(system, monkeypatch):
    system.empty()
    monkeypatch.setenv("GAROSU_TOKEN", system.token)
    return system.address


@pytest.fixture(params=["folder", "services"])
def db_path(request, tmp_path):
    return tmp_path / "db" if request.param == "folder" else request.getfixturevalue("address")


def test_captures_are_added_replaced_found_and_removed(db):
    first = [
        photo(0, id="a", collection="old"),
        photo(1),
        Capture(b"junk", "b9", name="junk.jpg"),
        photo(2, id=" "),
    ]
    outcomes = db.add([*first, Capture("missing.jpg", "b9")])
    assert statuses(outcomes) == ["added", "added", "failed", "failed", "failed"]
    assert outcomes[2].reason.startswith("junk.jpg: not an image")
    assert outcomes[4].reason.startswith("missing.jpg: no such file")
    assert outcomes[0].info == db.capture("a")
    assert statuses(db.add(first[:2])) == ["unchanged", "unchanged"]
    assert statuses(db.add([photo(1, collection="new"), photo(3, id="a")])) == ["skipped", "replaced"]
    assert (named(db, 3), "b0" in candidates(db, 0)) == ("b3", False)

    assert db.remove_captures("a", dry_run=True) == ["a"]
    with pytest.raises(InputError, match="nobody: there is no such capture"):
        db.remove_captures(["a", "nobody"])
    assert "b3" in candidates(db, 3)
    assert db.remove_captures("a") == ["a"]
    assert (candidates(db, 3), ids(db)) == (["b1"], [outcomes[1].capture_id])
    with pytest.raises(InputError, match=r"^cut\.jpg: "):
        db.recognize(garosu.database.open_picture(query_photo(0)[:3000], "cut.jpg"))


def test_commands_on_one_id_take_effect_in_the_order_submitted(db):
    db.submit(
        [photo(0, id="x"), photo(1, id="x"), photo(2, id="gone"), photo(3, id="back"), photo(4, id="of-b4")]
    )
    assert db.remove_captures(["gone", "back"]) == ["gone", "back"]
    assert db.remove_building("b4") == ["of-b4"]
    # The last is what the first was, so it must not pass for unchanged while the second is on its way.
    db.submit([photo(3, id="back"), photo(0, id="x")])
    eventually(lambda: not db.jobs("queued"))
    assert [(info.record.id, info.building_ids) for info in db.captures()] == [
        ("back", ("b3",)),
        ("x", ("b0",)),
    ]
    assert [job.change for job in db.jobs(capture_id="x")] == ["replaced", "replaced", "added"]
    assert sorted(candidates(db, 0)) == ["b0", "b3"]


def test_a_failed_job_is_listed_and_its_retry_undoes_nothing_later(db, tmp_path, image_root, monkeypatch):
    monkeypatch.setenv("GAROSU_IMAGE_ROOT", str(image_root))
    (tmp_path / "a.jpg").write_bytes(reference_photo(0))
    key = f"{tmp_path.name}.jpg"
    late = [Capture(tmp_path / "a.jpg", "b0", id=id_, reference=key) for id_ in ("kept", "overtaken")]
    db.add(photo(1, id="overtaken"))
    assert statuses(db.add([*late, photo(1, id="overtaken")])) == ["failed", "failed", "unchanged"]
    failed = db.jobs("failed")
    assert [job.capture_id for job in failed] == ["overtaken", "kept"]
    assert f"{key} under GAROSU_IMAGE_ROOT is missing" in failed[0].reason
    assert [job.status for job in db.retry([failed[1].id])] == ["failed"]

    shutil.copy(tmp_path / "a.jpg", image_root / key)
    assert [job.status for job in db.retry()] == ["indexed", "skipped"]
    assert (db.capture("overtaken").building_ids, db.info().failed_jobs, named(db, 0)) == (("b1",), 0, "b0")
    with pytest.raises(InputError, match="is not a failed job"):
        db.retry([failed[0].id])


def test_images_kept_by_reference_are_read_from_the_root_and_only_from_it(
    cli, db, tmp_path, image_root, monkeypatch
):
    monkeypatch.setenv("GAROSU_IMAGE_ROOT", str(image_root))
    image = image_root / tmp_path.name / "hall" / "1.jpg"
    image.parent.mkdir(parents=True)
    # Padding, so that a copy would show in the size of the database.
    image.write_bytes(reference_photo(0) + bytes(8_000_000))
    cli("add", image.parent.parent, "--by-reference", image_root)
    eventually(lambda: db.info().size_bytes < 6_000_000)
    db.reindex("paper")
    db.export("all.zip")
    assert db.draw(query_photo(0), db.recognize(query_photo(0))).any()

    outside = tmp_path / "outside.jpg"
    outside.write_bytes(reference_photo(1))
    for key in (str(outside), f"../{outside.relative_to(image_root.parent)}"):
        assert statuses(db.add(photo(1, reference=key))) == ["failed"]
    image.write_bytes(reference_photo(2))
    assert "is missing, unreadable or not this image" in cli("export", "again.zip", status=1).err
    garosu.import_database("all.zip", "copy", profile="fast")
    assert named(garosu.open("copy"), 0) == "hall"


def test_a_pose_is_aligned_unless_the_user_says_otherwise(db):
    db.import_site(street.site())
    turned = street.panorama(heading_deg=6.0)
    record = db.add(turned)[0].info.record
    assert (record.alignment.status, record.pose.heading_deg) == ("aligned", 6)
    assert record.alignment.turn_deg == pytest.approx(-6, abs=0.5)
    assert db.pose_of("p") == record.alignment.pose
    assert statuses(db.add(replace(turned, align=False))) == ["replaced"]
    assert db.pose_of("p").heading_deg == 6


def test_panoramas_follow_the_site_and_their_poses(db):
    (outcome,) = db.add(street.panorama(heading_deg=180.0))
    assert outcome.info.views_kept == 0
    assert db.import_site(street.site(), dry_run=True).changes.added == 3
    assert db.import_site(street.site()).panoramas_extracted == 1
    assert named(db, street.FRONT) == "opposite"
    assert db.correct_pose("p", replace(db.pose_of("p"), heading_deg=0)).record.correction.heading_deg == 0
    assert statuses(db.add(street.panorama(heading_deg=180.0))) == ["unchanged"]
    db.edit_building("front", {"name": "Hall"})
    answer = db.recognize(query_photo(street.FRONT), position=HERE, min_confidence=0)
    assert (answer.building_id, answer.radius_m, answer.candidates[0].attributes) == (
        "front",
        60,
        {"name": "Hall"},
    )
    assert answer.views[0] in db.views_of("front")
    assert db.preview("p", width=256).shape == (128, 256, 3)

    far = street.building("front", id="far", east_m=150, height_m=1)
    report = db.import_site(street.site("front", "behind", "opposite", far))
    assert (report.changes.panoramas_in_reach, db.info().stale_panoramas) == (1, 0)
    db.remove_building("front")
    assert candidates(db, street.FRONT) == ["opposite"]
    assert [building.id for building in db.buildings() if building.removed] == ["front"]
    db.restore_building("front")
    assert named(db, street.FRONT) == "front"
    with pytest.raises(InputError, match="has not been removed"):
        db.restore_building("front")


def test_an_archive_moves_a_database_either_way(db, db_path, tmp_path):
    with garosu.create(tmp_path / "source", "fast") as source:
        source.import_site(street.site())
        source.add([street.panorama(), photo(3), photo(4)])
        source.remove_building("opposite")
        source.remove_building("b4")
        source.add(photo(5, building_id="b4"))
        source.export(tmp_path / "in.zip")
        assert statuses(garosu.import_database(tmp_path / "in.zip", db_path)) == ["added"] * 3
        db.export(tmp_path / "out.zip")
        garosu.import_database(tmp_path / "out.zip", tmp_path / "back")
        for copy in (db, garosu.open(tmp_path / "back")):
            assert (copy.captures(), copy.buildings()) == (source.captures(), source.buildings())
            assert all(copy.recognize(query_photo(n)) == source.recognize(query_photo(n)) for n in (0, 2, 5))
    assert db.remove_building("b4") and "b4" not in candidates(db, 5)


def test_every_command_runs(cli, db_path, photo_files):
    Path("t.csv").write_text(f"image,id,building_id,collection\n{photo_files}/reference-0.jpg,c0,b0,old\n")
    assert "profile paper" in cli("init", "--profile", "paper").out
    assert cli("add", "t.csv").out == "1 capture: 1 added\n"
    assert "another profile" in cli("init", "--profile", "fast", status=1).err
    assert cli("reindex", "--profile", "fast").out == "Reindexed 1 capture with profile fast\n"
    assert (
        cli("query", photo_files / "query-0.jpg", "--json", "--draw", "m.png").lines[0]["building_id"] == "b0"
    )
    assert cli("eval", "t.csv", "--json").lines[0]["recall@1"] == 1
    name = "[b]\x1b x'; *.> 가"
    cli(
        "add",
        photo_files / "reference-1.jpg",
        "t.csv.jpg",
        "--building",
        name,
        "--collection",
        name,
        status=1,
    )
    cli("site", "edit", name, f"name={name}")
    assert [line["attributes"] for line in cli("list", "--buildings", "--json").lines] == [{"name": name}, {}]
    assert [line["status"] for line in cli("jobs", "--json", "--capture", "c0").lines][-1] == "indexed"
    assert cli("remove", "--collection", "old").out == "Removed 1 capture\n"
    assert cli("info", "--json").lines[0]["collections"] == {name: 1}
    assert "not valid Unicode" in cli("remove", "--capture", "\udcff", status=1).err


def test_a_watched_folder_is_added_as_its_files_become_whole(db, db_path, tmp_path):
    (hall := tmp_path / "watched" / "hall").mkdir(parents=True)
    content = reference_photo(0)
    (hall / "slow.jpg").write_bytes(content[: len(content) // 2])
    command = [*GAROSU, "add", "--db", str(db_path), "--watch", str(hall.parent)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watcher:
        try:
            (hall / "whole.jpg").write_bytes(reference_photo(1))
            eventually(lambda: ids(db), 60)
            time.sleep(0.6)
            assert [job.status for job in db.jobs()] == ["indexed"]
            (hall / "slow.jpg").write_bytes(content)
            eventually(lambda: len(ids(db)) == 2)
        finally:
            watcher.send_signal(signal.SIGTERM)
    assert (watcher.returncode, named(db, 0)) == (0, "hall")


def test_random_writes_give_the_same_results_on_both(address, tmp_path):
    both, chance = [garosu.create(tmp_path / "db", "fast"), garosu.open(address)], random.Random(0)

    def result_of(step, db):
        try:
            return step(db)
        except (InputError, DatabaseError) as error:
            return str(error)

    for turn in range(35):
        seed, id_, building = (
            chance.randrange(5),
            chance.choice(["a", "b", "c", None]),
            f"b{chance.randrange(5)}",
        )
        fields = {
            "id": id_,
            "collection": chance.choice("xy"),
            "position": HERE.moved(80 * chance.randrange(3), 0),
        }
        walls = chance.sample(sorted(street.WALLS_NORTH_M), 2)
        steps = [
            *[lambda db: db.add(photo(seed, **fields))] * 4,
            lambda db: db.remove_captures(id_ or "d"),
            lambda db: db.remove_captures(Selection(collection="x")),
            lambda db: db.remove_building(building),
            lambda db: db.restore_building(building),
            lambda db: db.import_site(street.site(*walls), source="street"),
        ]
        for step in (chance.choice(steps), lambda db: (db.captures(), db.buildings())):
            assert result_of(step, both[0]) == result_of(step, both[1])
        if turn % 5 == 0:
            embedded, served = (db.recognize(query_photo(seed), position=HERE) for db in both)
            assert embedded == served


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_both_give_the_same_answers_on_real_photos(address, tmp_path, real_data, profile):
    folder = real_data / "buildings/timisoara"
    both = [garosu.create(location, profile) for location in (tmp_path / "db", address)]
    for db in both:
        db.add(garosu.gather([folder / "references.csv"]))
    for query in read_queries(folder / "queries.csv")[::2]:
        embedded, served = (db.recognize(query.image, position=query.position) for db in both)
        assert embedded == served
