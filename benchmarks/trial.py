"""One database with inputs of one size, and the timing of an operation on it."""

import itertools
import os
import subprocess
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
from serving import eventually

from garosu.features.tables import Tables

COMMAND = Path(sys.executable).with_name("garosu")
_TURNS = itertools.count()
_BUDGET_S, _MOST_REPEATS = 0.4, 12
_RUN_ONCE_MS = 1300


class Trial:
    def __init__(self, db, inputs, scratch, system=None, client=None):
        self.db, self.client, self._scratch = db, client, scratch
        self.location, self.token = db.info().path, system and system.token
        vars(self).update(inputs)

    def __getitem__(self, name):
        return getattr(self, name)

    def settle(self):
        eventually(lambda: not self.db.jobs("queued"))

    def times_ms(self, operation, interface):
        """None if the interface lacks it."""
        if getattr(operation, interface) is None:
            return None
        calls = None if interface == "command" else operation.calls
        times, stop_at = [], time.monotonic() + _BUDGET_S
        for number in range(calls or _MOST_REPEATS):
            self._next_turn(number)
            operation.before(self)
            work = getattr(self, f"_{interface}")(operation)
            start = time.perf_counter()
            work()
            times.append(1e3 * (time.perf_counter() - start))
            if not calls and time.monotonic() > stop_at and (len(times) > 2 or times[0] > _RUN_ONCE_MS):
                break
        self.settle()
        # The first call pays for imports, which only a command pays for every time.
        return np.array(times[1:] if interface != "command" and times[1:] else times)

    def _next_turn(self, number):
        self.turn = next(_TURNS)
        self.photo, self.output = self.photos[number], self._scratch / f"output-{self.turn}"
        self.roll_deg = 0.01 + self.turn / 1e5

    @property
    def other_tables(self):
        """The shipped ones under another fingerprint, so that every capture is extracted again."""
        (path := self.output.with_suffix(".npz")).write_bytes(Tables.read())
        with zipfile.ZipFile(path, "a") as tables:
            tables.comment = str(self.turn).encode()
        return path

    def _python(self, operation):
        return partial(operation.python, self)

    def _command(self, operation):
        words = [word.format_map(self) for word in operation.command.split()]
        variables = os.environ | {"GAROSU_DB": self.location}
        return partial(
            subprocess.run, [COMMAND, *words], env=variables, check=True, stdout=subprocess.DEVNULL
        )

    def _http(self, operation):
        method, path, *pairs = (word.format_map(self) for word in operation.http.split())
        form = {
            name: (Path(value).name, Path(value[1:]).read_bytes()) if value.startswith("@") else value
            for name, value in (pair.split("=", 1) for pair in pairs)
        }
        return partial(self.client.call, method, path, form, operation.json and operation.json(self))
