"""Writes the sample of a running system's streams. Run it once for each new format."""

import lzma
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
from make_sample import fill, jpeg
from nats.js.errors import NotFoundError

import garosu
from garosu.store.codec import FORMAT_VERSION
from garosu.synthetic.facades import draw_facade

sys.path.append(str(Path(__file__).parents[1]))
from running import System, eventually


async def stored_messages(connection):
    jetstream, messages = connection.jetstream(), []
    for stream in ("GAROSU_JOBS", "GAROSU_LOG", "GAROSU_FILES"):
        for sequence in range(1, (await jetstream.stream_info(stream)).state.last_seq + 1):
            try:
                message = await jetstream.get_msg(stream, sequence)
            except NotFoundError:
                continue
            messages.append((message.subject, sequence, message.data))
    return messages


def queue_one_of_each(system, database, pool):
    """With nothing to work on them, so that they stay."""
    image = jpeg(cv2.resize(draw_facade(3), (240, 200), interpolation=cv2.INTER_AREA))

    async def produce(connection):
        add = {"image": image, "id": "produced", "building_id": "later", "lat": 37.52, "lon": 127.02}
        for topic, message in (("add", add), ("remove", {"id": "nobody"})):
            await connection.jetstream().publish(f"garosu.jobs.{topic}", msgspec.msgpack.encode(message))

    def queued(work, *arguments):
        before = system.stream_state("GAROSU_JOBS").last_seq
        pool.submit(work, *arguments)
        eventually(lambda: system.stream_state("GAROSU_JOBS").last_seq > before)

    system.kill("extractor-ingest", signal.SIGSTOP)
    queued(database.correct_pose, "panorama", replace(database.pose_of("panorama"), heading_deg=1))
    time.sleep(1)  # for the sweeper
    system.kill("indexer", signal.SIGSTOP)
    database.submit(garosu.Capture(image, "later", id="staged"))
    system.on_nats(produce)
    queued(database.edit_building, "north", {"name": "Queued name"})


if __name__ == "__main__":
    target = Path(__file__).with_name(f"streams-format-{FORMAT_VERSION}.msgpack.xz")
    if target.exists():
        sys.exit(f"{target.name} stands for users' data, and is never written again")
    # The paper's profile has the smallest tables, and a kind of event that the other sample lacks.
    with (
        tempfile.TemporaryDirectory() as folder,
        System(Path(folder, "data"), profile="paper") as system,
        system.open() as database,
        ThreadPoolExecutor() as pool,
    ):
        fill(database, Path(folder))
        database.add(garosu.Capture(b"junk", "nothing", id="junk"))
        try:
            queue_one_of_each(system, database, pool)
            messages = system.on_nats(stored_messages, "garosu")
        finally:
            for name in ("indexer", "extractor-ingest"):
                system.kill(name, signal.SIGCONT)
    target.write_bytes(lzma.compress(msgspec.msgpack.encode(messages)))
