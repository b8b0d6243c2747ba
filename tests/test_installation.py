"""Garosu as a user gets it: installed somewhere else, or compiled for another processor."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from facade_photos import query_photo, reference_photo
from web.serving import Client

import garosu
from garosu.captures.gather import read_queries

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def add_and_query(command, folder, **options):
    for seed in range(3):
        (folder / f"photos/b{seed}").mkdir(parents=True, exist_ok=True)
        (folder / f"photos/b{seed}/front.jpg").write_bytes(reference_photo(seed))
    (folder / "photo.jpg").write_bytes(query_photo(1))
    run(command, "add", "--db", "db", "--profile", "fast", "photos", cwd=folder, **options)
    return run(command, "query", "--db", "db", "--json", "photo.jpg", cwd=folder, **options)


class Elsewhere:
    """One environment outside the checkout, so that dependencies are installed and kernels compiled once."""

    def __init__(self, folder):
        self._folder = folder
        run(BIN / "uv", "venv", "--python", sys.executable, folder / "env")

    def install(self, package):
        options = (
            "--python",
            "env",
            "--constraint",
            ROOT / "requirements.lock",
            "--reinstall-package",
            "garosu",
        )
        run(BIN / "uv", "pip", "install", *options, package, cwd=self._folder)

    def add_and_query(self, folder):
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(self._folder / "kernels")}
        return add_and_query(self._folder / "env/bin/garosu", folder, env=variables | plain)


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    return Elsewhere(tmp_path_factory.mktemp("elsewhere"))


def test_a_wheel_on_a_processor_with_no_extensions_compiles_once_and_answers_alike(elsewhere, tmp_path):
    run(BIN / "uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
    elsewhere.install(*tmp_path.glob("*.whl"))
    first = elsewhere.add_and_query(tmp_path / "generic")
    assert "Compiling" in first.stderr
    assert "Compiling" not in elsewhere.add_and_query(tmp_path / "generic").stderr

    generic = json.loads(first.stdout)
    native = json.loads(add_and_query(BIN / "garosu", tmp_path / "native").stdout)
    assert generic["building_id"] == native["building_id"] == "b1"
    assert generic["candidates"][0]["score"] == pytest.approx(native["candidates"][0]["score"], abs=0.05)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_an_installation_from_git_recognises_a_photo(elsewhere, tmp_path):
    elsewhere.install(f"git+{ROOT.as_uri()}")
    assert json.loads(elsewhere.add_and_query(tmp_path).stdout)["building_id"] == "b1"


def named_by_page(command, folder, photo):
    """With no `garosu` on the PATH."""
    variables = os.environ | {
        "PATH": os.defpath,
        "GAROSU_HTTP_PORT": "0",
        "GAROSU_STATE": str(folder / "state"),
    }
    with subprocess.Popen(shlex.split(command), cwd=folder, env=variables, stdout=subprocess.PIPE) as server:
        try:
            visitor = Client(server.stdout.readline().decode().split()[-1])
            assert "Which building" in visitor.get("/").text
            return visitor.recognize(photo.read_bytes()).json()["building_id"]
        finally:
            server.terminate()


def test_the_demo_recognises_its_street_and_forgets_a_removed_building(tmp_path):
    lines = run(
        BIN / "garosu", "demo", cwd=tmp_path, env=os.environ | {"PATH": os.defpath}
    ).stdout.splitlines()
    *before, after = [line.split() for line in lines if line.startswith("  q")]
    assert len(before) == 12
    assert sum(shows == answer for _, shows, answer, _ in before) >= 10
    assert after[2] == "unknown"
    assert after[1] in run(*shlex.split(lines[-3]), cwd=tmp_path).stdout.splitlines()[0]
    assert after[1] == named_by_page(lines[-1], tmp_path, tmp_path / "demo/street/queries" / after[0])

    # The street has twins, which must neither take a removed building's name nor lose their own.
    database, queries = (
        garosu.open(tmp_path / "demo/demo-db"),
        read_queries(tmp_path / "demo/street/queries.csv"),
    )
    for removed in ("b001", "b002", "b003", "b004"):
        database.remove_building(removed)
        answers = [(query.building_id, database.recognize(query.image)) for query in queries[:7]]
        assert [answer.building_id for _, answer in answers] == [
            None if b == removed else b for b, _ in answers
        ]
        assert removed not in {c.building_id for _, answer in answers for c in answer.candidates}
        database.restore_building(removed)
