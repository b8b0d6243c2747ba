"""Run as a process: `writer.py DB PHOTOS JOB [ARGUMENT]`. It prints a line as each write returns."""

import os
import signal
import sys
from itertools import count
from pathlib import Path

import garosu
from garosu.store import ingest


def numbered(photos, prefix, number):
    return garosu.Capture(photos / f"reference-{number % 6}.jpg", f"b{number % 6}", id=f"{prefix}{number}")


def die_after_a_commit(done, total):
    if done:
        os.kill(os.getpid(), signal.SIGKILL)


def main(path, photos, job, prefix=""):
    db, photos = garosu.create(path, "fast"), Path(photos)
    ingest._MOST_PER_COMMIT = 2
    if job == "bulk":
        db.add([numbered(photos, "c", number) for number in range(6)], die_after_a_commit)
    elif job == "reindex":
        db.reindex(on_progress=die_after_a_commit)
    elif job == "add":
        for number in range(18):
            db.add(numbered(photos, prefix, number))
            print(number, flush=True)
    elif job == "churn":
        # Three at most are kept, so that images come and go as well.
        for number in count():
            db.add(numbered(photos, "c", number))
            print(number, flush=True)
            if number >= 2:
                db.remove_captures(f"c{number - 2}")


if __name__ == "__main__":
    main(*sys.argv[1:])
