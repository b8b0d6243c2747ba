"""A database beside one of ten times its size, embedded and served. The larger repeats its descriptors.

    python benchmarks/scale.py DATABASE QUERIES.csv

Each copy stands 2 km further east, under other ids. It needs 25 times the disk of the first's segments.
"""

import asyncio
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import psutil
from serving import eventually, fresh_system, on_cores
from threadpoolctl import threadpool_limits

import garosu
from garosu.captures.gather import read_queries
from garosu.store.codec import encode
from garosu.store.folder import Folder
from garosu.store.replication.entry import Entry
from garosu_services.indexer.notes import Note
from garosu_services.runtime.files import Parcel

COPIES, APART_M = 10, 2000
QUERIES, QUERIES_WITHOUT_GPS = 120, 30
PUTS_PER_COMMIT = 72
REPLICAS = ("retriever-0-0", "verifier-0-0")


def copy_of(put, number):
    """As cut from an empty site, so that nothing is extracted again."""
    record, prefix = put.info.record, f"{number}-"
    pose = replace(record.pose, position=record.pose.position.moved(APART_M * number, 0))
    info = replace(put.info, record=replace(record, id=prefix + put.id, pose=pose))
    descriptors = tuple(replace(d, building_id=prefix + d.building_id) for d in put.descriptors)
    return replace(put, id=prefix + put.id, site_revision=0, info=info, descriptors=descriptors)


def puts_of(source, numbers):
    return (copy_of(put, number) for number in numbers for put in source.captures.puts())


def query_times(database, queries):
    def times(chosen, use_gps):
        def ask(number):
            # Without GPS the copies are twins, and no query is sure. So none may stop early at either size.
            options = {"position": chosen[number].position} if use_gps else {"min_confidence": 1}
            database.recognize(chosen[number].image, use_gps=use_gps, **options)

        return harness.times_ms(ask, len(chosen))

    database.recognize(queries[0].image, use_gps=False, min_confidence=1)
    times(queries, True)  # brings in the pages that it needs
    with on_cores(1), threadpool_limits(1):
        return times(queries, True), times(queries[:: QUERIES // QUERIES_WITHOUT_GPS], False)


def report(title, by_size):
    rows = [
        (label, harness.spread(small), harness.spread(large), f"{np.median(large) / np.median(small):.2f}x")
        for label, small, large in zip(("with GPS", "without"), *by_size, strict=True)
    ]
    harness.print_table(
        f"{title}, on one core. ms: median / mean / p95", ("", "1x", f"{COPIES}x", "medians"), rows
    )


def embedded(source, queries):
    shutil.rmtree(path := harness.WORK / "scale", ignore_errors=True)
    folder, by_size = Folder.create(path, source.profile, source.tables), []
    for numbers in (range(1), range(1, COPIES)):
        puts = puts_of(source, numbers)
        while batch := [put for _, put in zip(range(PUTS_PER_COMMIT), puts, strict=False)]:
            with folder.writing() as index:
                index.record(batch)
        by_size.append(query_times(garosu.open(path), queries))
    report("Embedded", by_size)
    query = queries[0]
    command = "query", "--db", path, query.image, "--lat", query.position.lat, "--lon", query.position.lon
    whole = [sys.executable, "-m", "garosu_services.cli", *map(str, command)]
    opening_ms = harness.times_ms(
        lambda _: garosu.open(path).recognize(query.image, position=query.position), 3
    )
    command_ms = harness.times_ms(lambda _: subprocess.run(whole, check=True, capture_output=True), 3)
    print(f"\nTo open it and answer once: {np.median(opening_ms):,.0f} ms")
    print(f"The whole of `garosu query`: {np.median(command_ms):,.0f} ms", flush=True)
    shutil.rmtree(path)


def served(source, queries):
    """The entries go straight into the log, since their images are not at hand. The indexer sits this out."""

    async def append(connection, numbers):
        publishing = None
        for put in puts_of(source, numbers):
            content = encode(Parcel(encode(Entry.of([put], encode(Note()), None, 0))))
            await (publishing or asyncio.sleep(0))
            publishing = asyncio.create_task(connection.jetstream().publish("garosu.log.entry", content, 60))
            await asyncio.sleep(0)
        return (await publishing).seq

    def memory(name):
        """With every page of its segments resident, which is the most that it can come to."""
        maps = psutil.Process(system.addresses["pids"][name]).memory_maps()
        return sum(m.size if m.path.endswith(".segment") else m.pss for m in maps)

    with fresh_system("scale", profile=source.profile.name) as system:
        system.kill("indexer", psutil.signal.SIGSTOP)
        by_size = []
        for numbers in (range(1), range(1, COPIES)):
            last = system.on_nats(lambda connection, n=numbers: append(connection, n), "garosu")
            eventually(
                lambda n=last: all(system.metric(r, "garosu_log_sequence") == n for r in REPLICAS), 3600, 1
            )
            time.sleep(5)
            by_size.append(query_times(system.open(), queries))
        report("Served, with positions filtered by the retriever", by_size)
        rows = []
        for name in REPLICAS:
            held, used = system.metric(name, "garosu_descriptor_bytes"), memory(name)
            restart_s = harness.times_ms(lambda _, name=name: system.restart(name), 1)[0] / 1e3
            rows.append(
                (name, f"{held / 1e6:,.0f}", f"{used / 1e6:,.0f}", f"{used / held:.2f}x", f"{restart_s:.1f}")
            )
        header = "", "MB of descriptors", "MB of memory (PSS)", "ratio", "s from a kill to ready"
        harness.print_table(
            f"{system.metric(REPLICAS[0], 'garosu_descriptors'):,.0f} descriptors", header, rows
        )
        system.kill("indexer")


def main():
    harness.print_machine()
    source, queries = Folder(Path(sys.argv[1])).index(), read_queries(sys.argv[2])
    chosen = queries[:: len(queries) // QUERIES][:QUERIES]
    for measure in (embedded, served):
        if measure.__name__ in (sys.argv[3:] or [measure.__name__]):
            measure(source, chosen)


if __name__ == "__main__":
    main()
