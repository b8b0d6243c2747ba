import pytest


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
