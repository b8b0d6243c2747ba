import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from facade_photos import query_photo, reference_photo

import garosu
from garosu.features.model_files import graph_path
from garosu_services.cli import app

LONG_FILES = ("test_installation.py", "test_pages.py", "test_schema.py")


def pytest_collection_modifyitems(items):
    """A long file that starts last leaves the other workers idle at the end."""
    items.sort(key=lambda item: item.path.name not in LONG_FILES)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real photos and models, which is not part of the repository."""
    if not os.environ.get("GAROSU_DATA"):
        pytest.skip("GAROSU_DATA is not set")
    return Path(os.environ["GAROSU_DATA"])


@pytest.fixture(scope="session")
def learned_model():
    try:
        return graph_path()
    except garosu.ModelError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def photo_files(tmp_path_factory):
    """A folder with `reference-N.jpg` and `query-N.jpg` of six facades."""
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(6):
        (folder / f"reference-{seed}.jpg").write_bytes(reference_photo(seed))
        (folder / f"query-{seed}.jpg").write_bytes(query_photo(seed))
    return folder


@pytest.fixture
def db_path(tmp_path):
    return tmp_path / "db"


@pytest.fixture
def db(db_path):
    """Empty, with the `fast` profile."""
    with garosu.create(db_path, "fast") as database:
        yield database


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(db_path, tmp_path, monkeypatch, capsys):
    """Runs a command in `tmp_path`, on the database at `db_path`, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GAROSU_DB", str(db_path))

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["garosu", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            app.run()
        result = Result(stopped.value.code or 0, *capsys.readouterr())
        assert result.status == status, result
        return result

    return run
