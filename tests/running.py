"""A whole system, as `garosu up` runs it."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import nats
import redis
from facade_photos import query_photo
from prometheus_client.parser import text_string_to_metric_families

import garosu

GAROSU = [sys.executable, "-m", "garosu_services.cli"]


def eventually(check, timeout_s=30, pause_s=0.02):
    """What `check` returns, once that is true. Until then, a part of the system may be down."""
    give_up_at = time.monotonic() + timeout_s
    while True:
        try:
            if result := check():
                return result
        except (garosu.UnavailableError, OSError, nats.errors.Error, nats.js.errors.Error, redis.RedisError):
            if time.monotonic() > give_up_at:
                raise
        assert time.monotonic() <= give_up_at, f"not within {timeout_s} s"
        time.sleep(pause_s)


class System:
    def __init__(self, folder, *flags, profile="fast", quiet=False, **settings):
        """`settings` become GAROSU_ variables."""
        self.folder, self._errors = Path(folder), subprocess.DEVNULL if quiet else None
        self._command = [
            *GAROSU,
            "up",
            "--data",
            str(folder),
            "--port",
            "0",
            "--profile",
            profile,
            *map(str, flags),
        ]
        inherited = {k: v for k, v in os.environ.items() if k not in ("GAROSU_TOKEN", "GAROSU_DB")}
        self._variables = inherited | {
            f"GAROSU_{name.upper()}": str(value) for name, value in settings.items()
        }

    def __enter__(self):
        self.process = subprocess.Popen(
            self._command, env=self._variables, stdout=subprocess.PIPE, stderr=self._errors, text=True
        )
        self.first_line = self.process.stdout.readline()
        assert self.first_line.startswith("ready"), "see its error above"
        self.address = self.addresses["grpc"]
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.process.terminate()
            self.process.communicate(timeout=90)

    @property
    def addresses(self):
        return json.loads((self.folder / "addresses.json").read_text())

    @property
    def token(self):
        return self._variables.get("GAROSU_TOKEN") or self.secret("token")

    def secret(self, name):
        return (self.folder / "secrets" / name).read_text()

    def open(self):
        return garosu.open(self.address, token=self.token)

    def kill(self, name, number=signal.SIGKILL):
        pid = self.addresses["pids"][name]
        os.kill(pid, number)
        return pid

    def restart(self, name, number=signal.SIGKILL):
        pid = self.kill(name, number)
        eventually(lambda: self.addresses["pids"].get(name, pid) != pid)
        if name in self.addresses["metrics"]:
            eventually(lambda: self.metric(name, "garosu_ready"), 120)

    def metric(self, name, metric, **labels):
        """The sum of one process's samples that have these labels."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.addresses["metrics"][name], timeout=10) as response:
            families = list(text_string_to_metric_families(response.read().decode()))
        samples = [sample for family in families for sample in family.samples if sample.name == metric]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def log(self, name):
        lines = (self.folder / "logs" / f"{name}.log").read_text().splitlines()
        return [json.loads(line) for line in lines if line.startswith("{")]

    def on_nats(self, work, user="producer", **options):
        """Runs `async work(connection)`."""
        password = self.secret("producer_password" if user == "producer" else "nats_password")

        async def run():
            urls = self.addresses["nats"].split(",")
            connection = await nats.connect(urls, user=user, password=password, **options)
            try:
                return await work(connection)
            finally:
                await connection.close()

        return asyncio.run(run())

    def redis(self, **options):
        return redis.Redis.from_url(
            self.addresses["redis"], **{"password": self.secret("redis_password")} | options
        )

    def stream_state(self, name):
        return self.on_nats(lambda connection: connection.jetstream().stream_info(name), "garosu").state

    def empty(self):
        """As if NATS had lost its disk. Every service finds that out, and starts afresh."""
        with self.open() as db:
            if db.info().profile == "fast" and not self.stream_state("GAROSU_JOBS").last_seq:
                return

        async def delete(connection):
            for stream in ("GAROSU_JOBS", "GAROSU_FILES", "GAROSU_LOG"):
                await connection.jetstream().delete_stream(stream)

        self.on_nats(delete, "garosu")
        self.restart("indexer")
        replicas = [name for name in self.addresses["metrics"] if name.startswith(("retriever", "verifier"))]
        eventually(lambda: all(self.metric(name, "garosu_log_sequence") == 1 for name in replicas))
        with self.open() as db:
            eventually(lambda: db.info() and not db.recognize(query_photo(0)).candidates)
