import pytest

from garosu import InputError
from garosu.atomic import replacing, write_whole


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_whole(tmp_path / "file", b"old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "file") as file:
        file.write(b"new" * (1 // 0))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_folders_are_made_and_the_longest_name_fits(tmp_path):
    write_whole(path := tmp_path / "a" / "b" / ("n" * 255), b"whole")
    assert path.read_bytes() == b"whole"


def test_a_path_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="inner: cannot be written"):
        write_whole(tmp_path / "file" / "inner", b"")
