import shlex
from pathlib import Path

import pytest
from store.checks import ledger_rows, photo

import garosu

LONG = "n" * 300
MISTAKES = {
    "init --profile huge": "choose default, fast or paper",
    "init --profile default": "another profile",
    "init --db new --profile fast --tables notes.md": "not a file of tables",
    "init --db notes.md --profile fast": "notes.md",
    "info --db nowhere": "no database here",
    "info --db ~no-such-user/db": "no database here",
    f"info --db {LONG}": "too long",
    "init --db localhost:7400": "write grpc://localhost:7400",
    "info --db grpc://localhost:1": "cannot be reached",
    "add nowhere.csv": "no such file",
    "add a.jpg --date soon": "not a date",
    "add a.csv --column heading": "NAME=VALUE",
    f"add {LONG}": "too long",
    "query a.jpg --lat 1": "both or neither",
    "query a.jpg --lat 91 --lon 0": "latitude",
    "query a.jpg --radius nan": "radius",
    "query a.jpg --top 0": "top",
    "query a.jpg --min-confidence 2": "from 0 to 1",
    "query a.jpg --draw a.txt": "must end in",
    "query a.jpg --draw a.jpg": "overwrite",
    "eval nowhere.csv": "no such file",
    "remove": "give --capture",
    "remove --capture a --building b0": "give --capture",
    "remove --capture nothing": "no such capture",
    "remove --capture \udcff": "not valid Unicode",
    "remove --collection nothing": "not in the database",
    "remove --building nothing": "not in the database",
    "remove --bbox 1,2,3": "four numbers",
    "remove --bbox 3,1,2,2": "west,south,east,north",
    "list --buildings --collection x": "select captures",
    "site import nowhere.geojson": "nowhere.geojson",
    "site import a/tile.geojson b/tile.geojson": "replace one another",
    "site edit b0 name": "NAME=VALUE",
    "site edit b0 name=\udcff": "not valid Unicode",
    "site edit nothing name=x": "not in the database",
    "site restore b0": "has not been removed",
    "preview a": "not a panorama",
    f"preview {LONG}": "too long",
    "pose nothing --turn 1": "no such capture",
    "export notes.md": "choose another name",
    "export notes.md/all.zip": "cannot be written",
    "import notes.md": "not a whole archive",
    "reindex --profile huge": "choose default, fast or paper",
    "train . --out tables.txt": "must end in .npz",
    "synthetic street --panoramas 0": "panoramas",
}


@pytest.fixture(scope="module")
def db_path(tmp_path_factory):
    with garosu.create(path := tmp_path_factory.mktemp("db"), "fast") as db:
        db.add(photo(0, id="a"))
    return path


@pytest.mark.parametrize("command", MISTAKES, ids=lambda command: ascii(command[:50]))
def test_a_mistake_gets_one_clear_line_and_changes_nothing(cli, db_path, tmp_path, command):
    Path("notes.md").write_text("dear")
    before = ledger_rows(db_path)
    (line,) = cli(*shlex.split(command), status=1).err.splitlines()
    assert line.startswith("error: ")
    assert MISTAKES[command] in line
    assert ledger_rows(db_path) == before
    assert [file.read_text() for file in tmp_path.iterdir()] == ["dear"]


@pytest.mark.parametrize("command", ["query", "query a.jpg --top many", "list --colour", "frobnicate"])
def test_a_malformed_command_gets_its_usage(cli, command):
    assert "Usage: garosu" in cli(*command.split(), status=2).err


@pytest.mark.parametrize(
    "command", ["init --db new", "add a.jpg --building b --db new", "reindex --profile default"]
)
def test_a_missing_model_names_the_fast_profile_and_leaves_nothing(cli, db_path, monkeypatch, command):
    Path("empty").mkdir()
    monkeypatch.setenv("GAROSU_CACHE", "empty")
    assert "--profile fast" in cli(*command.split(), "--model", "empty", status=1).err
    assert not Path("new").exists()
    assert len(list(db_path.glob("index-*"))) == 1
