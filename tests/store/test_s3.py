"""Images kept by reference in a bucket of a real S3 server, on loopback."""

import secrets
import socket
import subprocess

import pytest
from containers import get, program
from facade_photos import query_photo, reference_photo
from pyarrow.fs import FileSystem
from running import eventually
from store.checks import named, stored_images

import garosu


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """Its file system, and the path of the root in it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    key = secrets.token_hex(16)
    root = f"s3://captures/city?endpoint_override={address}&scheme=http&region=us-east-1"
    # With these, neither the client nor the server has anything to ask of another host.
    client = {
        "AWS_ACCESS_KEY_ID": "garosu",
        "AWS_SECRET_ACCESS_KEY": key,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    own = {
        "MINIO_ROOT_USER": "garosu",
        "MINIO_ROOT_PASSWORD": key,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    for name, value in (client | {"GAROSU_IMAGE_ROOT": root}).items():
        monkeypatch.setenv(name, value)
    command = [program("minio"), "server", "--quiet", "--address", address, tmp_path / "minio"]
    with subprocess.Popen(command, env=own | {"HOME": str(tmp_path)}) as server:
        try:
            eventually(lambda: get(f"http://{address}/minio/health/cluster")[0] == 200, 60, 0.1)
            files, base = FileSystem.from_uri(f"{root}&allow_bucket_creation=true")
            files.create_dir(base)
            yield files, base
        finally:
            server.kill()


def test_images_in_a_bucket_are_read_from_it_and_never_copied_or_deleted(bucket, cli, db, db_path, tmp_path):
    files, base = bucket
    key = f"{base}/town hall/정면.jpg"

    def put(content):
        with files.open_output_stream(key) as file:
            file.write(content)

    (hall := tmp_path / "mirror/town hall").mkdir(parents=True)
    (hall / "정면.jpg").write_bytes(reference_photo(0))
    add = "add", "mirror", "--by-reference", "mirror"
    assert "under GAROSU_IMAGE_ROOT is missing" in cli(*add, status=1).err
    put(reference_photo(0))
    cli(*add)
    (hall / "정면.jpg").unlink()
    assert not stored_images(db_path)
    db.reindex()
    assert db.draw(query_photo(0), db.recognize(query_photo(0))).any()
    db.export("all.zip")
    garosu.import_database("all.zip", "copy")
    assert named(garosu.open("copy"), 0) == "town hall" and stored_images(tmp_path / "copy")

    put(reference_photo(1))
    assert "not this image" in cli("export", "again.zip", status=1).err
    cli("remove", "--building", "town hall")
    assert files.get_file_info(key).is_file
