"""What the services cost beside an embedded database, how soon a write shows, and how they bear load."""

import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import harness
import numpy as np
from serving import eventually, fresh_system, on_cores
from threadpoolctl import threadpool_limits

import garosu
from garosu.captures.gather import read_queries

PROFILE = "default"
WRITES, PANORAMAS = 100, 10


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, 1e3 * (time.perf_counter() - start)


def percentiles(times):
    return " / ".join(f"{ms:,.1f}" for ms in np.percentile(times, [50, 95, 99]))


def compare(served):
    """Each set in turn joins the distractors. Queries alternate, so that both sides meet any noise."""
    buildings, times, same = harness.data() / "buildings", {False: [], True: []}, []
    harness.real_set(PROFILE, harness.SETS[0])
    garosu.import_database(harness.database_path(PROFILE, "distractors.zip"), served.info().path)
    for name in harness.SETS:
        embedded = harness.real_set(PROFILE, name)
        added = [
            outcome.capture_id for outcome in served.add(garosu.gather([buildings / name / "references.csv"]))
        ]
        queries = read_queries(buildings / name / "queries.csv")
        for database in (embedded, served):
            database.recognize(queries[0].image, min_confidence=1)
        for query, use_gps in itertools.product(queries, times):
            if query.position or not use_gps:
                asked = {"photo": query.image, "position": query.position, "use_gps": use_gps}
                (ours, own_ms), (theirs, served_ms) = (
                    timed(lambda d=d, a=asked: d.recognize(**a)) for d in (embedded, served)
                )
                times[use_gps].append((own_ms, served_ms))
                same.append(ours == theirs)
        if name != harness.SETS[-1]:
            served.remove_captures(added)
    rows = [
        (
            label,
            len(pairs),
            *map(harness.spread, np.transpose(pairs)),
            f"{np.diff(np.median(pairs, axis=0))[0]:.1f}",
        )
        for label, pairs in zip(("no GPS", "GPS"), times.values(), strict=True)
    ]
    header = "", "queries", "embedded", "through the gateway", "ms more, at the median"
    harness.print_table(
        f"ms: median / mean / p95. {sum(same)} of {len(same)} answers are identical", header, rows
    )
    return embedded, [query.image for query in read_queries(buildings / harness.SETS[0] / "queries.csv")]


def freshness(system, served):
    """From the services' own logs, so that measuring costs them nothing."""
    photos = garosu.gather([harness.data() / "buildings/distractors/references.csv"])[:WRITES]
    street = harness.district(1)
    served.import_site(street / "buildings.geojson")
    panoramas, adds, removes = garosu.gather([street / "panoramas.csv"])[:PANORAMAS], {}, []
    for kind, captures in (("photo", photos), ("panorama", panoramas)):
        for number, capture in enumerate(captures):
            (job,) = served.submit(replace(capture, id=f"{kind}-{number}"))
            adds[job.id] = kind
            eventually(lambda: not served.jobs("queued"), pause_s=0.05)
    for job in served.jobs(limit=len(adds)):
        removes.append(time.time())
        served.remove_captures(job.capture_id)
        time.sleep(0.02)
    time.sleep(0.5)

    def events(name, event):
        found = [line for line in system.log(name) if line["event"] == event]
        return [line | {"at": datetime.fromisoformat(line["timestamp"]).timestamp()} for line in found]

    replicas = [name for name in system.addresses["metrics"] if name.startswith(("retriever", "verifier"))]
    applied = [{line["sequence"]: line["at"] for line in events(name, "applied")} for name in replicas]
    jobs = events("indexer", "job")

    # An entry that is replaced before a replica reads it shows there with the next that it does read.
    def shown_at(line):
        return max(
            min(at for sequence, at in times.items() if sequence >= line["sequence"]) for times in applied
        )

    extracted = {line["job"]: line["at"] for line in events("extractor-ingest", "extracted")}
    delays = {
        f"a {kind}, from the end of its extraction": [
            shown_at(j) - extracted[j["job"]] for j in jobs if adds.get(j["job"]) == kind
        ]
        for kind in ("photo", "panorama")
    }
    delays["a remove, from its request"] = [
        shown_at(j) - at for j, at in zip(jobs[-len(removes) :], removes, strict=True)
    ]
    rows = [(name, len(found), percentiles(1e3 * np.array(found))) for name, found in delays.items()]
    harness.print_table(
        f"Until all {len(replicas)} replicas have it", ("", "writes", "ms: p50 / p95 / p99"), rows
    )


def queries_per_s(database, photos):
    def ask(photo):
        database.recognize(photo, use_gps=False)

    with ThreadPoolExecutor(4) as pool:
        return 3e3 * len(photos) / timed(lambda: list(pool.map(ask, photos * 3)))[1]


def throughput(databases, photos):
    rows = []
    for name, database in databases.items():
        rates = []
        for cores in (1, 2):
            with on_cores(cores):
                rates.append(queries_per_s(database, photos))
        rows.append((name, *(f"{rate:.1f}" for rate in rates), f"{rates[1] / rates[0]:.2f}x"))
    harness.print_table("Queries a second, four at a time", ("", "one core", "two", "ratio"), rows)


def under_bulk_load(served, photos):
    def latencies():
        return [timed(lambda photo=photo: served.recognize(photo, use_gps=False))[1] for photo in photos * 4]

    idle, panoramas, ending = (
        latencies(),
        garosu.gather([harness.district(1) / "panoramas.csv"]),
        threading.Event(),
    )

    def load():
        for number in itertools.count():
            served.submit(
                [
                    replace(panoramas[(8 * number + n) % len(panoramas)], id=f"bulk-{number}-{n}")
                    for n in range(8)
                ]
            )
            eventually(lambda: ending.is_set() or len(served.jobs("queued")) < 8, 600, 0.5)
            if ending.is_set():
                return

    with ThreadPoolExecutor(1) as pool:
        loading, before = pool.submit(load), served.info().panoramas
        loaded = latencies()
        indexed = served.info().panoramas - before
        ending.set()
        loading.result()
    ratio = np.percentile(loaded, 99) / np.percentile(idle, 99)
    row = percentiles(idle), percentiles(loaded), f"{ratio:.2f}x", indexed
    harness.print_table(
        "Queries, ms: p50 / p95 / p99", ("idle", "in a bulk load", "p99", "panoramas indexed"), [row]
    )


def main():
    harness.print_machine()
    threadpool_limits(1, "blas")
    with fresh_system("services", profile=PROFILE, log_level="debug", token="bench") as system:
        os.environ["GAROSU_TOKEN"] = system.token
        served = system.open()
        embedded, photos = compare(served)
        throughput({"embedded": embedded, "served": served}, photos)
        freshness(system, served)
        under_bulk_load(served, photos)


if __name__ == "__main__":
    main()
