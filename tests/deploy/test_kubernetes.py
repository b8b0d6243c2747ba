"""The manifests as kustomize builds them: against Kubernetes's schemas, and then run natively."""

import re
import secrets
import socket
from functools import partial

import kubernetes_validate
import pytest
import yaml
from containers import (
    DEPLOY,
    IMAGE_ENTRYPOINT,
    IMAGE_VARIABLES,
    KNOWN_VARIABLES,
    ROOT,
    Container,
    get,
    instructions,
    machine_in,
    output_of,
)
from facade_photos import query_photo, reference_photo

import garosu

OLDEST_KUBERNETES = "1.30"


@pytest.fixture(scope="module")
def objects():
    """By kind and name."""
    built = yaml.safe_load_all(output_of("kustomize", "build", DEPLOY / "kubernetes"))
    return {(each["kind"], each["metadata"]["name"]): each for each in built}


def specs(objects, *kinds):
    return {name: each["spec"] for (kind, name), each in objects.items() if kind in kinds}


@pytest.fixture(scope="module")
def workloads(objects):
    return specs(objects, "Deployment", "StatefulSet")


def selected(workloads, selector):
    return [
        n
        for n, spec in workloads.items()
        if selector.items() <= spec["template"]["metadata"]["labels"].items()
    ]


def containers_of(workload):
    pod = workload["template"]["spec"]
    return [*pod.get("initContainers", ()), *pod["containers"]]


def test_every_object_fits_its_schema(objects):
    for (kind, _), each in objects.items():
        if kind != "ScaledObject":  # KEDA's own
            kubernetes_validate.validate(each, OLDEST_KUBERNETES, strict=True)


def test_every_pod_is_confined_bounded_and_probed(workloads):
    (user,) = instructions("USER")
    for name, workload in workloads.items():
        pod = workload["template"]["spec"]
        assert pod["enableServiceLinks"] is False, name
        assert "{runAsUser}:{fsGroup}".format(**pod["securityContext"]) == user, name
        assert all("readinessProbe" in each and "livenessProbe" in each for each in pod["containers"]), name
        volumes = [
            *pod["volumes"],
            *(claim["metadata"] for claim in workload.get("volumeClaimTemplates", ())),
        ]
        mounted = {mount["name"] for each in containers_of(workload) for mount in each["volumeMounts"]}
        assert mounted == {volume["name"] for volume in volumes}, name
        for container in containers_of(workload):
            assert container["securityContext"]["readOnlyRootFilesystem"], name
            assert container["resources"]["requests"]["cpu"] and container["resources"]["limits"]["memory"], (
                name
            )


def test_each_selector_finds_a_workload_and_replicas_have_a_budget(objects, workloads):
    for name, service in specs(objects, "Service").items():
        assert selected(workloads, service["selector"]), name
    budgets = specs(objects, "PodDisruptionBudget")
    assert {
        name: selected(workloads, budget["selector"]["matchLabels"]) for name, budget in budgets.items()
    } == {name: [name] for name, workload in workloads.items() if workload.get("replicas", 1) > 1}


def test_the_servers_are_the_versions_that_compose_runs(workloads):
    compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for name in ("nats", "redis", "prometheus"):
        assert containers_of(workloads[name])[-1]["image"] == compose[name]["image"]


def documented_secret():
    """So that the command in the docs is known to make one that works."""
    page = (ROOT / "docs/deployment.md").read_text()
    return {name: secrets.token_hex(24) for name in re.findall(r"--from-literal=(\w+)=", page)}


def pod_of(machine, objects, workloads, name, number, secret):
    """Its containers, the one that stays last."""
    template, pod_name = workloads[name]["template"], f"{name}-{number}"
    labels = template["metadata"]["labels"]
    names = [
        s for s, spec in specs(objects, "Service").items() if name in selected(workloads, spec["selector"])
    ]
    if "serviceName" in workloads[name]:
        names.append(f"{pod_name}.{workloads[name]['serviceName']}")
    address = machine.new_address(*names)
    fields = {"metadata.name": pod_name} | {
        f"metadata.labels['{key}']": value for key, value in labels.items()
    }

    for volume in template["spec"]["volumes"]:
        if "configMap" in volume:
            for file, text in objects["ConfigMap", volume["configMap"]["name"]]["data"].items():
                (machine.volume(f"{pod_name}-{volume['name']}") / file).write_text(text)

    for container in containers_of(workloads[name]):
        is_ours = container["image"].startswith("garosu:")
        variables = dict(IMAGE_VARIABLES) if is_ours else {}
        for source in container.get("envFrom", ()):
            variables |= (
                secret
                if "secretRef" in source
                else objects["ConfigMap", source["configMapRef"]["name"]]["data"]
            )
        for variable in container.get("env", ()):
            match variable:
                case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                    variables[variable["name"]] = fields[path]
                case {"valueFrom": {"secretKeyRef": {"key": key}}}:
                    variables[variable["name"]] = secret[key]
                case _:
                    variables[variable["name"]] = variable["value"]
        assert {name for name in variables if name.startswith("GAROSU_")} <= KNOWN_VARIABLES
        command = container.get("command", IMAGE_ENTRYPOINT if is_ours else [name]) + container.get(
            "args", []
        )
        command = [word.replace("$(POD)", variables.get("POD", "")) for word in command]
        if name == "prometheus":
            command.append("--web.listen-address=0.0.0.0:9090")  # its default, which is to be rewritten
        mounts = {
            mount["mountPath"]: machine.volume(f"{pod_name}-{mount['name']}")
            for mount in container["volumeMounts"]
            if mount["mountPath"] != "/tmp"
        }
        yield Container(address, command, variables | {"GAROSU_PROFILE": "fast"}, mounts)


def passes(machine, container, probe, ports):
    if "exec" in probe:
        return machine.run(container, probe["exec"]["command"]).returncode == 0
    if "httpGet" in probe:
        port, path = probe["httpGet"]["port"], probe["httpGet"]["path"]
        return get(f"http://{container.address}:{ports.get(port, port)}{path}")[0] == 200
    with socket.socket() as connection:
        return connection.connect_ex((container.address, probe["tcpSocket"]["port"])) == 0


def test_the_pods_make_a_working_system_whose_queue_the_autoscaler_sees(objects, workloads, tmp_path):
    secret = documented_secret()
    # One of each will do, but for the cluster and the standby.
    counts = {
        name: spec["replicas"] if name in ("nats", "indexer") else 1 for name, spec in workloads.items()
    }
    with machine_in(tmp_path) as machine:
        pods = {
            (name, number): list(pod_of(machine, objects, workloads, name, number, secret))
            for name, count in counts.items()
            for number in range(count)
        }
        (scaled,) = specs(objects, "ScaledObject").values()
        scaled_name, (trigger,) = scaled["scaleTargetRef"]["name"], scaled["triggers"]
        for (name, _), (*first, main) in pods.items():
            for container in first:
                done = machine.run(container)
                assert done.returncode == 0, done.stderr
            if name == "prometheus":
                machine.start_prometheus(main)
            elif name != scaled_name:
                machine.start(main)

        def wait_for_probes(names):
            for (name, _), (*_, main) in pods.items():
                container = containers_of(workloads[name])[-1]
                ports = {port["name"]: port["containerPort"] for port in container.get("ports", ())}
                for probe in [
                    value for key, value in container.items() if key.endswith("Probe") and name in names
                ]:
                    machine.wait_for(partial(passes, machine, main, probe, ports))

        def queue_depth():
            return [series["value"][1] for series in machine.query(trigger["metadata"]["query"])]

        wait_for_probes(set(workloads) - {scaled_name})
        (gateway,) = machine.addresses["garosu"]
        with garosu.open(f"grpc://{gateway}:7400", token=secret["GAROSU_TOKEN"]) as database:
            places = [garosu.Position(37.5 + seed / 100, 127) for seed in range(5)]
            database.submit(
                garosu.Capture(reference_photo(n), f"b{n}", position=p) for n, p in enumerate(places)
            )
            machine.wait_for(lambda: queue_depth() == ["5"], 30)
            machine.start(*pods[scaled_name, 0])
            wait_for_probes({scaled_name})
            machine.wait_for(lambda: queue_depth() == ["0"], 60)
            machine.wait_for(lambda: len(machine.query("max by (shard) (garosu_descriptors) > 0")) == 2, 30)
            answers = [database.recognize(query_photo(n), position=place) for n, place in enumerate(places)]
            assert [answer.building_id for answer in answers] == [f"b{n}" for n in range(5)]
        scraped = {series["metric"]["instance"] for series in machine.query("garosu_ready")}
        assert scraped == {f"{main.address}:9400" for *_, main in pods.values() if "serve" in main.command}
