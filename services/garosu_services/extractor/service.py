"""Puts the extractor together."""

import os
import threading
from collections.abc import Callable
from typing import Any

from threadpoolctl import threadpool_limits

from garosu.client.contracts import rpc_of
from garosu.errors import DatabaseError
from garosu.features.extractor import Extractor
from garosu_services.extractor.consumer import Consumer
from garosu_services.extractor.generations import Extractors
from garosu_services.extractor.recent_photos import KEPT_S, RecentPhotos
from garosu_services.extractor.worker import Worker
from garosu_services.runtime.bus import Bus
from garosu_services.runtime.event_log import EventLog
from garosu_services.runtime.process import Process, log
from garosu_services.runtime.rpc_server import Route, serve_rpcs
from garosu_services.runtime.stages import Describe, DescribeLearned, DescribeLook, LookAgain, unstamped
from garosu_services.runtime.streams import Stream

_LOWEST_PRIORITY = 19


def start(process: Process) -> None:
    role = process.settings.role
    # Work is spread over the cores by image.
    threadpool_limits(1, "blas")
    bus = Bus(process)
    extractors = Extractors(EventLog(bus), process.settings)
    try:
        process.until_done(extractors.current)
    except DatabaseError as error:
        # It has to run all the same, or the reindex that it asks for could not.
        log.error("cannot extract", cause=str(error))

    photos = RecentPhotos()
    process.repeat(photos.forget_old, KEPT_S)

    def extractor(asked: Any) -> Extractor:
        return extractors.of(unstamped(asked.fingerprint))

    steps: dict[type, Callable[[Any], Any]] = {
        Describe: lambda asked: extractor(asked).describe(photos.open(asked.image)),
        LookAgain: lambda asked: extractor(asked).look_again(photos.reopen(asked.image)),
        DescribeLook: lambda asked: extractor(asked).describe_look(photos.reopen(asked.image), asked.look),
        DescribeLearned: lambda asked: extractor(asked).describe_learned(photos.reopen(asked.image)),
    }
    # More at once would be no faster, and each holds a decoded image.
    places = threading.Semaphore(process.settings.workers)
    serve_rpcs(process, [Route(rpc_of(kind), step, lambda: places) for kind, step in steps.items()])
    if role == "ingest":
        # Threads that start from here on inherit it. In a process that also answers queries it would
        # backfire: they would wait for a starved thread to hand over the interpreter.
        os.nice(_LOWEST_PRIORITY)
    if role != "query":
        Consumer(process, Stream(bus, "jobs"), Worker(process, bus, extractors)).start()
    process.set_ready(True)
