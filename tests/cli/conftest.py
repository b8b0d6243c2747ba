import json
import sys
from dataclasses import dataclass

import pytest

from garosu_services.cli import app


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


@pytest.fixture
def photos(cli, photo_files, tmp_path):
    """Three buildings, added from a table. The photos' files are in the working folder."""
    for file in photo_files.iterdir():
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "photos.csv").write_text(
        "image,id,building_id,lat,lon,captured_at,collection\n"
        "reference-0.jpg,c0,b0,10,179.9,2020-01-01,old\n"
        "reference-1.jpg,c1,b1,10,-179.9,2025-01-01,new\n"
        "reference-2.jpg,c2,b2,10,20,2025-01-01,new\n"
    )
    assert cli("add", "photos.csv", "--profile", "fast").out == "3 captures: 3 added\n"
