"""Memory and disk of a running system under steady adds, replaces, removes and queries."""

import random
import sys
import time

import harness
import psutil
from serving import eventually, fresh_system

import garosu
from garosu.captures.gather import read_queries

MINUTES = float(sys.argv[1]) if sys.argv[1:] else 30
IDS, ROUNDS_PER_S, SAMPLES = 200, 2, 6
HISTORY_S = 120
"""Jobs and removals are kept for a week by default. Shortened, that levels off within the run."""


def sample(system):
    pids = system.addresses["pids"]
    memory = {name: psutil.Process(pid).memory_full_info().uss for name, pid in pids.items()}
    files = {
        f"disk: {name}": sum(
            path.stat().st_size for path in (system.folder / name).rglob("*") if path.is_file()
        )
        for name in ("nats-0", "state")
    }
    return {name: round(size / 1e6) for name, size in (memory | files).items()}


def main():
    harness.print_machine()
    chance, buildings = random.Random(0), harness.data() / "buildings"
    photos = [capture.image for capture in garosu.gather([buildings / "distractors/references.csv"])]
    queries, here = read_queries(buildings / "timisoara/queries.csv"), garosu.Position(37.52, 127.02)

    def capture(number):
        position = here.moved(chance.uniform(0, 300), chance.uniform(0, 300))
        return garosu.Capture(chance.choice(photos), f"b{number}", id=f"c{number}", position=position)

    with fresh_system("churn", profile="fast", history_s=HISTORY_S) as system, system.open() as db:
        live, rounds, samples, start = list(range(IDS)), 0, [], time.monotonic()
        db.add(map(capture, live))
        pids = system.addresses["pids"]
        while len(samples) < SAMPLES:
            db.remove_captures(f"c{live.pop(chance.randrange(IDS))}")
            live.append(IDS + rounds)
            db.add([capture(live[-1]), capture(chance.choice(live))])
            db.recognize(chance.choice(queries).image, position=here)
            rounds += 1
            time.sleep(max(start + rounds / ROUNDS_PER_S - time.monotonic(), 0))
            if time.monotonic() - start > 60 * MINUTES * (len(samples) + 1) / SAMPLES:
                samples.append(eventually(lambda: sample(system)))
        assert system.addresses["pids"] == pids, "a process was restarted"
    harness.print_table(
        f"MB of private memory and of disk over {rounds:,} rounds of add, replace, remove and query",
        ("", *(f"{MINUTES * (n + 1) / SAMPLES:g} min" for n in range(SAMPLES))),
        [(name, *(found[name] for found in samples)) for name in samples[0]],
    )


if __name__ == "__main__":
    main()
