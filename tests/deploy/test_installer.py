import subprocess
import sys
from pathlib import Path

import pytest

INSTALLER = Path(__file__).parents[2] / "deploy" / "install_servers.py"


def fake(program, output, status=0):
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f"#!/bin/sh\necho '{output}'\nexit {status}\n")
    program.chmod(0o755)


def install(machine, *names):
    """Run the installer with only `machine/path` on PATH, so that it finds no real package manager."""
    command = [sys.executable, INSTALLER, "--into", machine / "into", *names]
    environment = {"PATH": str(machine / "path")}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("folder", ["path", "into/bin"])
@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("nats-server", "nats-server: v2.10.27"),
        ("nats-server", "nats-server: v2.11.0"),
        ("redis-server", "Redis server v=6.2.0 sha=00000000:0 malloc=jemalloc-5.1.0"),
        ("docker-compose", "Docker Compose version 2.26.1-4"),
        ("kustomize", "(devel)"),
    ],
)
def test_a_new_enough_server_is_left_alone(tmp_path, folder, name, version):
    fake(tmp_path / folder / name, version)
    before = sorted(tmp_path.rglob("*"))
    done = install(tmp_path, name)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("nats-server", "nats-server: v2.9.10"),
        ("nats-server", "nats-server: v2.10.7"),
        ("redis-server", "Redis server v=6.0.16 sha=00000000:0 malloc=jemalloc-5.2.1"),
        ("docker-compose", "docker-compose version 1.29.2, build unknown"),
        ("nats-server", "(devel)"),
    ],
)
def test_an_old_server_is_not_accepted(tmp_path, name, version):
    fake(tmp_path / "path" / name, version)
    done = install(tmp_path, name)
    assert done.returncode == 1
    assert f"Cannot install {name}" in done.stderr


def test_a_server_that_does_not_run_is_not_accepted(tmp_path):
    fake(tmp_path / "path/nats-server", "version GLIBC_2.38 not found", status=1)
    assert install(tmp_path, "nats-server").returncode == 1


def test_an_old_server_that_hides_a_new_one_is_not_accepted(tmp_path):
    fake(tmp_path / "into/bin/nats-server", "nats-server: v2.9.10")
    fake(tmp_path / "path/nats-server", "nats-server: v2.11.0")
    assert install(tmp_path, "nats-server").returncode == 1


def test_prometheus_needs_promtool_too(tmp_path):
    fake(tmp_path / "path/prometheus", "prometheus, version 2.42.0+ds")
    assert install(tmp_path, "prometheus").returncode == 1
    fake(tmp_path / "path/promtool", "promtool, version 2.42.0+ds")
    assert install(tmp_path, "prometheus").returncode == 0


def test_compose_may_be_a_plugin_of_docker(tmp_path):
    fake(tmp_path / "path/docker", "Docker Compose version v2.36.2")
    assert install(tmp_path, "docker-compose").returncode == 0


def test_without_apt_or_brew_it_says_what_to_get_and_where(tmp_path):
    done = install(tmp_path, "nats-server", "redis-server")
    assert done.returncode == 1
    assert "neither apt nor Homebrew" in done.stderr
    assert "nats-server 2.10.27 or later from https://nats.io/download" in done.stderr
    assert "redis-server 6.2 or later from https://redis.io/downloads" in done.stderr


def test_a_failed_install_leaves_nothing_of_itself_or_of_a_killed_one(tmp_path):
    fake(tmp_path / "into/libexec/.installing/nats-server", "half")
    fake(tmp_path / "path/apt-get", "E: no network", status=100)
    done = install(tmp_path, "nats-server")
    assert done.returncode == 1
    assert "E: no network" in done.stderr
    assert [path.name for path in (tmp_path / "into").glob("*/*")] == [".lock"]
