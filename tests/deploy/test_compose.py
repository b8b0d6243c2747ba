"""The Compose file as Compose reads it, and then run natively. The dashboards are checked on that run."""

import json
import math
import os
import re
import runpy
import shlex
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import yaml
from containers import (
    DEPLOY,
    IMAGE_ENTRYPOINT,
    IMAGE_VARIABLES,
    KNOWN_VARIABLES,
    PATH,
    ROOT,
    Container,
    Machine,
    get,
    instructions,
    machine_in,
    output_of,
)
from facade_photos import query_photo, reference_photo

import garosu
from garosu_services.runtime.servers import OLDEST_NATS
from garosu_services.runtime.settings import SERVICES

DASHBOARDS = {path.stem: path.read_text() for path in (DEPLOY / "grafana/dashboards").glob("*.json")}
HERE = garosu.Position(37.521, 127.023)
SCALE = {"retriever": 2}


def compose_services(**variables):
    command = ["docker-compose"] if shutil.which("docker-compose", path=PATH) else ["docker", "compose"]
    options = ["--file", ROOT / "docker-compose.yml", "--env-file", os.devnull]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GAROSU_")}
    text = output_of(*command, *options, "config", "--format", "json", env=environment | variables)
    return json.loads(text.replace("$$", "$"))["services"]


@pytest.fixture(scope="module")
def services():
    return compose_services(GAROSU_PROFILE="fast")


def published(services):
    return {
        (name, port["host_ip"], port["target"])
        for name, service in services.items()
        for port in service.get("ports", ())
    }


def test_only_loopback_is_published_unless_asked(services):
    monitoring = {("prometheus", "127.0.0.1", 9090), ("grafana", "127.0.0.1", 3000)}
    for host, found in (
        ("127.0.0.1", services),
        ("192.0.2.1", compose_services(GAROSU_PUBLISH_ON="192.0.2.1")),
    ):
        assert published(found) == monitoring | {("gateway", host, 7400), ("gateway", host, 7480)}


def test_variables_are_real_and_none_is_a_secret(services):
    for name in ("configure", *SERVICES):
        variables = services[name]["environment"] | IMAGE_VARIABLES
        assert {name for name in variables if name.startswith("GAROSU_")} <= KNOWN_VARIABLES
        assert not [name for name, value in variables.items() if value and re.search("TOKEN|PASSWORD", name)]


def test_images_are_pinned_and_nats_is_new_enough(services):
    images = {name: service["image"] for name, service in services.items() if "build" not in service}
    versions = {name: re.search(r":v?(\d+)\.(\d+)\.(\d+)", image) for name, image in images.items()}
    assert all(versions.values())
    assert tuple(map(int, versions["nats"].groups())) >= OLDEST_NATS


def test_volumes_belong_to_the_user_that_reads_them(services):
    (user,) = instructions("USER")
    assert not user.startswith(("0", "root"))
    assert services["nats"]["user"] == services["redis"]["user"] == user
    made = re.search(r"install -d -o (\d+) -g (\d+) (.*)", instructions("RUN")[-1])
    assert f"{made[1]}:{made[2]}" == user
    ours = [volume for name in ("configure", *SERVICES) for volume in services[name]["volumes"]]
    assert {volume["target"] for volume in ours} == set(made[3].split())
    theirs = {volume["source"] for name in ("nats", "redis") for volume in services[name]["volumes"]}
    assert theirs <= {volume["source"] for volume in services["configure"]["volumes"]}


def test_the_build_is_sent_what_it_copies():
    allowed = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    copied = {path for line in instructions("COPY") if "--from" not in line for path in line.split()[:-1]}
    assert copied == allowed
    assert all((ROOT / path).exists() for path in copied)


def test_grafana_makes_its_own_password_and_keeps_it(services, tmp_path):
    shell, flags, script = services["grafana"]["entrypoint"]

    def start(file):
        stand_in = script.replace("/run.sh", f"cat {shlex.quote(str(file))}")
        variables = {"PATH": PATH, "GF_SECURITY_ADMIN_PASSWORD__FILE": str(file)}
        return subprocess.run([shell, flags, stand_in], env=variables, capture_output=True).stdout

    assert len(start(tmp_path / "a")) >= 32
    assert start(tmp_path / "a") == start(tmp_path / "a") != start(tmp_path / "b")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_grafana_is_pointed_at_the_dashboards_and_at_prometheus(services):
    grafana = services["grafana"]
    mounts = {Path(volume["target"]): Path(volume["source"]) for volume in grafana["volumes"]}

    def provisioned(kind):
        (file,) = mounts[Path("/etc/grafana/provisioning", kind)].iterdir()
        return yaml.safe_load(file.read_text())

    folder = Path(provisioned("dashboards")["providers"][0]["options"]["path"])
    home = Path(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (mounts[folder] / home.relative_to(folder)).is_file()
    (source,) = provisioned("datasources")["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    scraping = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]


def test_the_dashboards_are_what_their_generator_writes():
    generator = runpy.run_path(str(DEPLOY / "grafana/make_dashboards.py"))
    assert {name: generator["dashboard_json"](name) for name in generator["DASHBOARDS"]} == DASHBOARDS


@dataclass
class System:
    machine: Machine
    containers: dict[str, list[Container]]
    database: garosu.Database


def container_of(machine, name, service):
    mounts = {}
    for volume in service["volumes"]:
        mounts[volume["target"]] = folder = machine.volume(Path(volume["source"]).name + volume["type"])
        if volume["type"] == "bind":
            shutil.copytree(volume["source"], folder, dirs_exist_ok=True)
    command = service["command"]
    variables = {name: value for name, value in service.get("environment", {}).items() if value is not None}
    if "build" in service:
        command, variables = IMAGE_ENTRYPOINT + command, IMAGE_VARIABLES | variables
    elif name == "prometheus":
        command = ["prometheus", *command]
    return Container(machine.new_address(name), command, variables, mounts)


@pytest.fixture(scope="module")
def system(services, tmp_path_factory):
    with machine_in(tmp_path_factory.mktemp("compose")) as machine:
        containers = {
            name: [container_of(machine, name, service) for _ in range(SCALE.get(name, 1))]
            for name, service in services.items()
            if name != "grafana"
        }
        done = machine.run(*containers["configure"])
        assert done.returncode == 0, done.stderr
        for name in ("nats", "redis", *SERVICES):
            for container in containers[name]:
                machine.start(container)
        machine.start_prometheus(*containers["prometheus"])
        machine.wait_until_ready(*(address for name in SERVICES for address in machine.addresses[name]))
        (gateway,) = containers["gateway"]
        token = (gateway.mounts["/etc/garosu"] / "token").read_text()
        with garosu.open(f"grpc://{gateway.address}:7400", token=token) as database:
            yield System(machine, containers, database)


def add_and_recognise(database, seed):
    (outcome,) = database.add(garosu.Capture(reference_photo(seed), f"b{seed}", position=HERE))
    assert outcome.status == "added"
    assert database.recognize(query_photo(seed), position=HERE).building_id == f"b{seed}"


def test_it_recognises_what_was_added_and_wants_its_token(system):
    add_and_recognise(system.database, 0)
    (address,) = system.machine.addresses["gateway"]
    with pytest.raises(garosu.AccessError):
        garosu.open(f"grpc://{address}:7400", token="another").info()
    assert get(f"http://{address}:7480/")[0] == 200


@pytest.mark.parametrize("name", ["nats", "redis", "prometheus", *SERVICES])
def test_a_health_check_passes_only_where_its_server_runs(system, services, name):
    kind, *words = services[name]["healthcheck"]["test"]
    command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
    machine, container = system.machine, system.containers[name][0]
    machine.wait_for(lambda: machine.run(container, command).returncode == 0, 30)
    assert machine.run(replace(container, address=machine.new_address()), command).returncode != 0


def test_prometheus_tells_the_replicas_of_each_service(system):
    def counted():
        found = system.machine.query("sum by (service) (garosu_ready)")
        return {series["metric"]["service"]: int(series["value"][1]) for series in found}

    system.machine.wait_for(lambda: counted() == {name: SCALE.get(name, 1) for name in SERVICES}, 30)


def test_every_panel_shows_something_under_traffic(system):
    machine, database = system.machine, system.database
    empty = {
        target["expr"].replace("$__rate_interval", "1m")
        for text in DASHBOARDS.values()
        for panel in json.loads(text)["panels"]
        for target in panel["targets"]
    }
    assert len(empty) > 30
    # A rate needs a scrape on each side of an event, and a series may begin with its first event.
    for seed in range(1, 6):
        add_and_recognise(database, seed)
        assert database.recognize(query_photo(99), position=HERE, min_confidence=1).building_id is None
        with pytest.raises(garosu.InputError):
            database.capture("no such capture")
        seen = f'sum(garosu_answers_total{{result="unknown"}}) >= {seed} and count(up == 1) > 5'
        machine.wait_for(lambda seen=seen: machine.query(seen), 30)
        empty = {q for q in empty if not any(math.isfinite(float(s["value"][1])) for s in machine.query(q))}
        if not empty:
            break
    assert not empty

    # promtool's samples are made up, so only here would a rule with a misspelt metric show.
    rules = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    expressions = " ".join(rule["expr"] for group in rules for rule in group["rules"])
    selectors = set(re.findall(r"\b(?:garosu|process)_\w+(?:\{[^}]*\})?", expressions))
    faults = r'code=~?"[^"]*"|source="stack"'
    assert [s for s in selectors if not machine.query(re.sub(faults, 'job="garosu"', s))] == []
