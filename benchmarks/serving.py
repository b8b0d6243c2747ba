"""Running systems for the benchmarks, started as the tests start them."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import harness
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from running import System, eventually

__all__ = ["System", "eventually", "fresh_system", "on_cores"]


@contextmanager
def fresh_system(name, *flags, **settings):
    folder = harness.WORK / f"system-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    with System(folder, *flags, **settings) as system:
        yield system
    shutil.rmtree(folder)


@contextmanager
def on_cores(count):
    """Every thread of this process, and of all that it has started."""
    cores = os.sched_getaffinity(0)

    def pin(allowed):
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            for thread in process.threads():
                try:
                    os.sched_setaffinity(thread.id, allowed)
                except ProcessLookupError:
                    continue

    pin(sorted(cores)[:count])
    try:
        yield
    finally:
        pin(cores)
