"""Starts every process, restarts what dies, and stops them all."""

import json
import selectors
import shlex
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from filelock import FileLock, Timeout

from garosu.atomic import write_whole
from garosu.captures.files import reading
from garosu.errors import GarosuError, InputError
from garosu_services.launcher.child import Child
from garosu_services.launcher.plan import ADDRESSES, Plan, Shape, plan_system
from garosu_services.runtime.settings import Settings

_TICK_S = 0.05
_STOP_S = 30
_SLOW_START_S = 15


def run_all(
    settings: Settings, shape: Shape, say: Callable[[str], None], complain: Callable[[str], None]
) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    with _claimed(settings), selectors.DefaultSelector() as selector:
        settings.secret("token")
        plan = plan_system(settings, shape)
        # Snapshots under another number of shards would never be read again.
        for path in settings.state.glob("state/*-of-*"):
            if not path.match(f"*-of-{shape.shards}.*"):
                shutil.rmtree(path)
        children = [Child(program, settings.state, selector) for program in plan.programs]
        is_ready, slow_at = False, time.monotonic() + _SLOW_START_S
        try:
            while not stopping.is_set():
                if due := [c for c in children if c.process is None and c.start_at <= time.monotonic()]:
                    for child in due:
                        child.start()
                    _describe(settings, plan, children)
                for child, status in _ended(selector):
                    if not is_ready and status > 0:
                        raise GarosuError(f"{child.program.name} could not start: {child.last_line}")
                    complain(f"{child.program.name} ended ({status}), and is restarted; see {child.log_path}")
                if not is_ready and all(child.has_been_ready for child in children):
                    is_ready = True
                    _announce(settings, plan, say)
                elif not is_ready and time.monotonic() > slow_at:
                    slow_at = float("inf")
                    complain("Starting. The first time, kernels are compiled and any model is downloaded")
        finally:
            _stop(children, selector)


@contextmanager
def _claimed(settings: Settings) -> Iterator[None]:
    folder = settings.state
    with reading(folder):
        if any(folder.glob("[!.]*")) and not (folder / "nats-0").is_dir():
            raise InputError(
                folder, "is not empty, and is not from `garosu up`. To serve a database, export and import it"
            )
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (folder / "nats-0").mkdir(exist_ok=True)
        (folder / "logs").mkdir(exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise InputError(folder, "another `garosu up` is running on it") from None


def _ended(selector: selectors.BaseSelector) -> list[tuple[Child, int]]:
    statuses = [(key.data, key.data.read()) for key, _ in selector.select(_TICK_S)]
    return [(child, status) for child, status in statuses if status is not None]


def _stop(children: Sequence[Child], selector: selectors.BaseSelector) -> None:
    """Each drains while what it depends on is still there."""
    turns = (("gateway",), ("extractor", "retriever", "verifier"), ("indexer",), (None,))
    for services in turns:
        stopped = [child for child in children if child.program.service in services]
        for child in stopped:
            child.signal(signal.SIGTERM)
        kill_at = time.monotonic() + _STOP_S
        while any(child.process for child in stopped):
            _ended(selector)
            for child in stopped if time.monotonic() > kill_at else ():
                child.signal(signal.SIGKILL)


def _describe(settings: Settings, plan: Plan, children: Sequence[Child]) -> None:
    services = [program for program in plan.programs if program.service]
    metrics = {program.name: f"http://{program.metrics}/metrics" for program in services}
    pids = {child.program.name: child.process.pid for child in children if child.process}
    targets = [{"targets": [program.metrics], "labels": {"service": program.service}} for program in services]
    files = {
        ADDRESSES: {**plan.addresses, "metrics": metrics, "pids": pids},
        "prometheus-targets.json": targets,
    }
    for name, content in files.items():
        write_whole(settings.state / name, json.dumps(content, indent=2).encode())


def _announce(settings: Settings, plan: Plan, say: Callable[[str], None]) -> None:
    addresses, folder = plan.addresses, settings.state
    say(f"ready: {addresses['grpc']}")
    say(f"  pages and HTTP API  {addresses['http']}")
    say(f"  NATS for producers  {addresses['nats']}")
    say(f"  metrics             listed in {folder / 'prometheus-targets.json'}")
    say(f"  logs                {folder / 'logs'}")
    say(f"export GAROSU_DB={addresses['grpc']}")
    if not settings.token:
        say(f"export GAROSU_TOKEN=$(cat {shlex.quote(str(settings.secrets_folder / 'token'))})")
