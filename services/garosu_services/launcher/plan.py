"""Which processes `up` runs, with what ports, files and variables."""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from garosu.errors import GarosuError, InputError
from garosu_services.runtime.credentials import write_private
from garosu_services.runtime.servers import OLDEST_NATS, NatsNode, nats_config, redis_config
from garosu_services.runtime.settings import Settings

ADDRESSES = "addresses.json"
LOOPBACK = "127.0.0.1"
_OLDEST_REDIS = (6, 2, 0)
# Below the ports of outgoing connections, which could otherwise take one while its process restarts.
_PORTS = range(10_000, 32_000)


@dataclass(frozen=True, slots=True)
class Shape:
    port: int
    http_port: int
    replicas: int
    shards: int
    nats_nodes: int


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    service: str | None = None
    """One of ours, which prints `ready`."""
    metrics: str | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    programs: list[Program]
    """In the order of starting, which is the reverse of stopping."""
    addresses: dict[str, str]


def find_server(name: str, oldest: tuple[int, ...]) -> str:
    """Beside this Python, where `make up` installs it, or on the path."""
    for path in (shutil.which(name, path=Path(sys.executable).parent), shutil.which(name)):
        output = subprocess.run([path, "--version"], capture_output=True, text=True).stdout if path else ""
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", output)
        if path and found and tuple(map(int, found.groups())) >= oldest:
            return path
    raise GarosuError(
        f"{name} {'.'.join(map(str, oldest))} or later is needed; in a clone, run `make servers`"
    )


class _Ports:
    def __init__(self) -> None:
        self._untried = random.sample(_PORTS, len(_PORTS))

    def take(self, wanted: int = 0, host: str = LOOPBACK, as_before: str = "") -> int:
        """`as_before` is an address of the last run, whose port is the first to be tried."""
        if (old := as_before.rpartition(":")[2]).isdecimal() and not wanted:
            self._untried.append(int(old))
        while True:
            port = wanted or self._untried.pop()
            try:
                socket.create_server(
                    (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
                ).close()
            except OSError as error:
                if wanted or not self._untried:
                    cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
                    raise InputError(f"{host}:{port}", f"cannot listen here: {cause}") from error
            else:
                self._untried = [other for other in self._untried if other != port]
                return port


def _last_addresses(folder: Path) -> dict[str, str]:
    try:
        return json.loads((folder / ADDRESSES).read_bytes())
    except (OSError, ValueError):
        return {}


def plan_system(settings: Settings, shape: Shape) -> Plan:
    ports, before = _Ports(), _last_addresses(settings.state)
    port, http_port = (
        ports.take(shape.port, settings.host),
        ports.take(shape.http_port, settings.host, before.get("http", "")),
    )
    urls = [*before.get("nats", "").split(","), *[""] * shape.nats_nodes][: shape.nats_nodes]
    nats_ports = [ports.take(as_before=url) for url in urls]
    programs, servers = _plan_servers(settings, nats_ports, ports)
    shared = {
        "state": settings.state / "state",
        "secrets": settings.secrets_folder,
        "nats_url": servers["nats"],
        "redis_url": servers["redis"],
        "profile": settings.profile,
        "model": settings.model or "",
        "stream_replicas": shape.nats_nodes,
        "shards": shape.shards,
        # Only the gateway can be reached from elsewhere, so only it has a use for TLS.
        **dict.fromkeys(("host", "metrics_host"), LOOPBACK),
        **dict.fromkeys(("tls_cert", "tls_key", "tls_ca", "shard", "role"), ""),
    }
    listening: dict[tuple[str, int], list[str]] = defaultdict(list)

    def add(service: str, name: str, **own: object) -> str:
        given = shared | {"port": ports.take(), "metrics_port": ports.take()} | own
        variables = {f"GAROSU_{key.upper()}": str(value) for key, value in given.items()}
        command = [sys.executable, "-m", "garosu_services.cli", "serve", service]
        programs.append(Program(name, command, variables, service, f"{LOOPBACK}:{given['metrics_port']}"))
        return f"{LOOPBACK}:{given['port']}"

    indexer = add("indexer", "indexer")
    add("extractor", "extractor-ingest", role="ingest")
    for replica in range(shape.replicas):
        listening["extractor", 0].append(add("extractor", f"extractor-{replica}", role="query"))
        for service in ("retriever", "verifier"):
            for shard in range(shape.shards):
                listening[service, shard].append(add(service, f"{service}-{shard}-{replica}", shard=shard))
    peers = {
        f"{service}s": ";".join(",".join(found) for (kind, _), found in listening.items() if kind == service)
        for service in ("extractor", "retriever", "verifier")
    }
    tls = {"tls_cert": settings.tls_cert or "", "tls_key": settings.tls_key or ""}
    add(
        "gateway",
        "gateway",
        host=settings.host,
        port=port,
        http_port=http_port,
        indexers=indexer,
        **peers,
        **tls,
    )
    host = {"0.0.0.0": LOOPBACK, "::": "[::1]"}.get(
        settings.host, f"[{settings.host}]" if ":" in settings.host else settings.host
    )
    secure = "s" * bool(settings.tls_cert)
    return Plan(
        programs,
        {"grpc": f"grpc{secure}://{host}:{port}", "http": f"http{secure}://{host}:{http_port}"} | servers,
    )


def _plan_servers(
    settings: Settings, nats_ports: list[int], ports: _Ports
) -> tuple[list[Program], dict[str, str]]:
    nats, redis = find_server("nats-server", OLDEST_NATS), find_server("redis-server", _OLDEST_REDIS)
    folder, nats_nodes = settings.state, len(nats_ports)
    if (had := len(list(folder.glob("nats-*/jetstream")))) not in (0, nats_nodes):
        raise InputError(folder, f"was made with --nats-nodes {had}; to change that, export and import")
    cluster_ports = [ports.take() for _ in range(nats_nodes)]
    routes = [f"{LOOPBACK}:{port}" for port in cluster_ports] if nats_nodes > 1 else []
    programs, urls = [], []
    for number, cluster_port in enumerate(cluster_ports):
        name = f"nats-{number}"
        node = NatsNode(LOOPBACK, nats_ports[number], folder / name, name, cluster_port, routes)
        write_private(config := settings.secrets_folder / f"{name}.conf", nats_config(settings, node))
        node.store.mkdir(exist_ok=True)
        programs.append(Program(name, [nats, "--config", str(config)]))
        urls.append(f"nats://{LOOPBACK}:{node.port}")
    redis_port = ports.take()
    write_private(
        config := settings.secrets_folder / "redis.conf", redis_config(settings, LOOPBACK, redis_port)
    )
    programs.append(Program("redis", [redis, str(config)]))
    return programs, {"nats": ",".join(urls), "redis": f"redis://{LOOPBACK}:{redis_port}"}
