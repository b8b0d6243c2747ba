"""Runs what a Compose file or a manifest describes, with no container engine.

A container becomes a process with a loopback address of its own, and a volume becomes a folder. Commands,
variables and configuration files are the real ones, with only addresses and paths rewritten.
"""

import json
import os
import random
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from garosu_services.runtime.settings import Settings

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"
PATH = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
KNOWN_VARIABLES = {f"GAROSU_{name.upper()}" for name in Settings.model_fields} | {"GAROSU_CACHE"}
_FIRST_START_S = 400


def program(name):
    return shutil.which(name, path=PATH) or pytest.skip(f"{name} is not installed; `make test` does that")


def output_of(name, *arguments, **options):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def instructions(keyword):
    """The Dockerfile's, without their keyword."""
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{keyword} (.*)", text, re.MULTILINE)


IMAGE_ENTRYPOINT = json.loads(instructions("ENTRYPOINT")[-1])
IMAGE_VARIABLES = dict(word.split("=") for word in shlex.split(instructions("ENV")[-1]))


def get(url):
    """The status and the body; or None twice, if nothing answers."""
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=10) as response:
            return response.status, response.read()
    except HTTPError as error:
        return error.code, error.read()
    except OSError:
        return None, None


@dataclass
class Container:
    address: str
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    mounts: dict[str, Path] = field(default_factory=dict)


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.addresses = defaultdict(list)
        """What each name resolves to."""
        self._subnet, self._count = f"127.{random.randint(2, 254)}.{random.randint(0, 255)}", 0
        self._running = {}

    def new_address(self, *names):
        self._count += 1
        address = f"{self._subnet}.{self._count}"
        try:
            socket.create_server((address, 0)).close()
        except OSError:
            pytest.skip("this machine has only one loopback address")
        for name in names:
            self.addresses[name].append(address)
        return address

    def volume(self, name):
        (folder := self.folder / "volumes" / name).mkdir(parents=True, exist_ok=True)
        return folder

    def localise(self, container, text, with_addresses=True):
        for target, source in container.mounts.items():
            text = re.sub(rf"(?<![\w/]){re.escape(target)}(?![\w.-])", str(source), text)
        if not with_addresses:
            return text

        def resolve(match):
            found = self.addresses.get(match[1])
            return ",".join(f"{address}:{match[2]}" for address in found) if found else match[0]

        text = re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", container.address, text)
        return re.sub(r"\b([a-z][\w.-]*):(\d+)\b", resolve, text)

    def _variables(self, container):
        # Kernels come from the checkout's cache: compiling them again would take minutes.
        own = {k: v for k, v in container.variables.items() if k not in ("PATH", "NUMBA_CACHE_DIR")}
        kept = {name: os.environ[name] for name in ("PYTHONPATH", "NUMBA_CACHE_DIR") if name in os.environ}
        return {"PATH": PATH} | kept | {name: self.localise(container, value) for name, value in own.items()}

    def run(self, container, command=None):
        """The container itself, if it only writes files; or a command inside it."""
        name, *words = [
            self.localise(container, word, bool(command)) for word in command or container.command
        ]
        return subprocess.run(
            [program(name), *words],
            env=self._variables(container),
            capture_output=True,
            text=True,
            timeout=60,
        )

    def start(self, container):
        name, *words = [self.localise(container, word) for word in container.command]
        for number, word in enumerate(words):
            if word.endswith(".conf"):
                words[number] = self.folder / f"{container.address}.conf"
                words[number].write_text(self.localise(container, Path(word).read_text()))
        with (self.folder / f"{container.address}.log").open("a") as log:
            self._running[container.address] = subprocess.Popen(
                [program(name), *words],
                env=self._variables(container),
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )

    def start_prometheus(self, container):
        """It is given what it would have looked up, and scrapes more often."""
        path = container.mounts["/etc/prometheus"] / "prometheus.yml"
        config = yaml.safe_load(path.read_text())
        config["global"] = {
            "scrape_interval": "500ms",
            "scrape_timeout": "500ms",
            "evaluation_interval": "1s",
        }
        for job in config["scrape_configs"]:
            (dns,) = job.pop("dns_sd_configs")
            job["static_configs"] = [
                {"targets": [f"{address}:{dns['port']}"], "labels": {"__meta_dns_name": name}}
                for name in dns["names"]
                for address in self.addresses[name]
            ]
        path.write_text(yaml.safe_dump(config))
        self.start(container)

    def query(self, expression):
        (address,) = self.addresses["prometheus"]
        status, body = get(f"http://{address}:9090/api/v1/query?{urlencode({'query': expression})}")
        assert status in (200, 503, None), f"{expression}: {body}"
        return json.loads(body)["data"]["result"] if status == 200 else []

    def wait_for(self, condition, timeout_s=_FIRST_START_S):
        deadline = time.monotonic() + timeout_s
        while not condition():
            ended = [address for address, process in self._running.items() if process.poll() is not None]
            assert not ended and time.monotonic() < deadline, self._logs(ended or self._running)
            time.sleep(0.2)

    def wait_until_ready(self, *addresses):
        for address in addresses:
            self.wait_for(lambda address=address: get(f"http://{address}:9400/readyz")[0] == 200)

    def _logs(self, addresses):
        return "\n".join(f"{a}: {(self.folder / f'{a}.log').read_text()[-1500:]}" for a in addresses)

    def kill(self, *addresses):
        for address in addresses:
            process = self._running.pop(address)
            process.kill()
            process.wait()


@contextmanager
def machine_in(folder):
    machine = Machine(folder)
    try:
        yield machine
    finally:
        machine.kill(*machine._running)
