import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from store import writer
from store.checks import assert_no_orphans, ids, named, photo, stack_keys, statuses, stored_images

import garosu


@pytest.fixture
def start(db_path, photo_files):
    started = []

    def start(*job):
        command = [sys.executable, writer.__file__, db_path, photo_files, *job]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("seed", range(6))
def test_a_writer_killed_at_any_moment_leaves_every_acknowledged_write(start, db_path, seed):
    chance, process = random.Random(seed), start("churn")
    lines = [process.stdout.readline() for _ in range(chance.randrange(3, 9))]
    time.sleep(chance.uniform(0, 0.06))
    process.kill()
    last = int([*lines, *process.stdout][-1])

    with garosu.open(db_path) as db:
        kept = {int(id_[1:]) for id_ in ids(db)}
        assert last in kept
        assert kept <= set(range(last - 2, last + 2))
        assert {info.record.image for info in db.captures()} <= stored_images(db_path)
        assert sorted(key.capture_id for key in stack_keys(db_path)) == ids(db)
        assert named(db, last % 6) == f"b{last % 6}"
        db.add(photo(0))
    assert_no_orphans(db_path)


def test_the_files_of_a_write_that_never_committed_go_with_the_next(db, db_path):
    (db_path / "images" / "00").mkdir(parents=True)
    for leftover in (".writing", f"images/00/{'0' * 64}", "images/00/.half.part"):
        (db_path / leftover).touch()
    db.add(photo(0))
    assert_no_orphans(db_path)


def test_an_interrupted_bulk_add_resumes_without_duplicates(start, db, db_path, photo_files):
    assert start("bulk").wait() == -signal.SIGKILL
    done = len(ids(db))
    assert 0 < done < 6
    outcomes = db.add(writer.numbered(photo_files, "c", number) for number in range(6))
    assert statuses(outcomes) == ["unchanged"] * done + ["added"] * (6 - done)
    assert len(stack_keys(db_path)) == 6


def test_a_killed_reindex_leaves_the_old_index_serving_and_resumes(start, db, db_path):
    db.add(map(photo, range(5)))
    assert start("reindex").wait() == -signal.SIGKILL
    assert named(db, 4) == "b4"
    done = []
    db.reindex(on_progress=lambda count, _: done.append(count))
    assert 0 < done[0] < done[-1] == 5
    assert [named(db, seed) for seed in range(5)] == [f"b{seed}" for seed in range(5)]
    assert_no_orphans(db_path)


def test_one_process_queries_while_another_adds_and_sees_each_add(start, db):
    process = start("add", "c")
    for line in process.stdout:
        assert named(db, int(line) % 6) == f"b{int(line) % 6}"
    assert (process.wait(), db.info().descriptors) == (0, 36)


def test_two_processes_make_one_database_and_write_to_it_at_once(start, db_path):
    assert [process.wait() for process in [start("add", "x"), start("add", "y")]] == [0, 0]
    expected = sorted(f"{prefix}{number}" for prefix in "xy" for number in range(18))
    assert sorted(key.capture_id for key in stack_keys(db_path)) == ids(garosu.open(db_path)) == expected
    assert_no_orphans(db_path)


def test_threads_query_and_write_through_reindexes(db, db_path):
    db.add(photo(0))
    with ThreadPoolExecutor(3) as pool:
        answers = pool.submit(lambda: {named(db, 0) for _ in range(30)})
        adds = pool.submit(lambda: [db.add(photo(1, id=f"c{n}")) for n in range(15)])
        for _ in range(3):
            db.reindex()
        assert answers.result() == {"b0"}
        adds.result()
    assert len(ids(db)) == len(stack_keys(db_path)) == 16
    assert_no_orphans(db_path)
