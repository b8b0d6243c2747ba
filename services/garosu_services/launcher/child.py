"""One process that is kept running."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from logging import Handler, makeLogRecord
from logging.handlers import RotatingFileHandler
from pathlib import Path
from selectors import EVENT_READ, BaseSelector

from garosu_services.launcher.plan import Program

_LOG_BYTES = 20_000_000
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 10.0
_PR_SET_PDEATHSIG = 1


def _end_with_parent() -> None:
    """Or a kill of `up` would leave servers that hold its port and its data."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Child:
    def __init__(self, program: Program, folder: Path, selector: BaseSelector) -> None:
        self.program, self._folder, self._selector = program, folder, selector
        self.log_path = folder / "logs" / f"{program.name}.log"
        self._log: Handler = RotatingFileHandler(
            self.log_path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8"
        )
        self.process: subprocess.Popen[bytes] | None = None
        self.has_been_ready = program.service is None
        self.last_line = ""
        self.start_at = 0.0
        self._started_at, self._pause_s, self._unfinished = 0.0, _FIRST_PAUSE_S, b""

    def start(self) -> None:
        self._started_at = time.monotonic()
        self.process = subprocess.Popen(
            self.program.command,
            cwd=self._folder if self.program.service is None else None,
            env=os.environ | self.program.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # Ctrl-C reaches only `up`, which stops them in order.
            process_group=0,
            preexec_fn=_end_with_parent,
        )
        assert self.process.stdout is not None
        self._selector.register(self.process.stdout, EVENT_READ, self)

    def read(self) -> int | None:
        """Logs what it has written. Returns its exit status once it has ended."""
        assert self.process is not None and self.process.stdout is not None
        if content := os.read(self.process.stdout.fileno(), 2**16):
            whole, _, self._unfinished = (self._unfinished + content).rpartition(b"\n")
            if lines := whole.decode(errors="replace").splitlines():
                self.has_been_ready |= "ready" in lines
                self.last_line = lines[-1]
                self._log.handle(makeLogRecord({"msg": "\n".join(lines)}))
            return None
        self._selector.unregister(self.process.stdout)
        self.process.stdout.close()
        status, self.process = self.process.wait(), None
        # One that is killed is started at once. One that keeps failing by itself waits longer each time.
        is_looping = status > 0 and time.monotonic() - self._started_at < _LONGEST_PAUSE_S
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S) if is_looping else _FIRST_PAUSE_S
        self.start_at = time.monotonic() + self._pause_s
        return status

    def signal(self, number: int) -> None:
        if self.process:
            self.process.send_signal(number)
