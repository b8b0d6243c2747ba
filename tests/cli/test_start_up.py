import subprocess
import sys

from store.checks import photo


def test_a_command_that_runs_no_kernel_does_not_import_the_compiler(db, db_path):
    db.add(photo(0, id="a"))
    command = [sys.executable, "-X", "importtime", "-m", "garosu_services.cli", "remove", "--capture", "a"]
    done = subprocess.run([*command, "--db", db_path], capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"numba", "onnxruntime", "grpc", "shapely", "pyproj"}
