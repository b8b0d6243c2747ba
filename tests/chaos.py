"""Random writes and queries while parts of a system are killed, paused and flushed. `make chaos` runs it.

Afterwards every replica must equal an embedded database that holds what was acknowledged.
"""

import argparse
import hashlib
import itertools
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import redis
from facade_photos import query_photo, reference_photo
from planted import HERE
from running import System, eventually
from store import street

import garosu
from garosu import Capture, InputError, UnavailableError
from garosu.store.folder import Folder
from garosu.store.replication.cells import shard_of
from garosu.store.replication.replica import Replica

WRITERS, IDS_EACH = 3, 5
ANCHORS = {f"anchor-{seed}": seed for seed in range(3, 6)}
"""Never touched, so a photo of one has one right answer throughout."""
SEEDS = range(6, 12)
PLACES = [None, *(HERE.moved(east_m, 0) for east_m in (0, 700, 1400, 2100))]
PATIENCE_S = 300


def until_acknowledged(write):
    """A write that fails may have been queued all the same. These can all be repeated."""
    return eventually(lambda: [write()], PATIENCE_S, pause_s=0.2)[0]


class Chaos:
    def __init__(self, system, seed):
        self.system, self.seed, self.db = system, seed, system.open()
        self.model, self.site = {}, street.site()
        self.gone = {}
        """When each id's removal was acknowledged, unless an add of it has begun since."""
        self.counts = Counter()
        self.ending = threading.Event()

    def run(self, faults):
        self.db.import_site(self.site)
        for id_, seed in ANCHORS.items():
            self.model[id_] = Capture(reference_photo(seed), id_, id=id_, position=PLACES[seed - 2])
        self.db.add(self.model.values())
        with ThreadPoolExecutor(WRITERS + 2) as pool:
            loops = [*(self.write_captures for _ in range(WRITERS)), self.change_site, self.ask]
            running = [
                pool.submit(loop, n, random.Random(f"{self.seed} {n}")) for n, loop in enumerate(loops)
            ]
            try:
                chance = random.Random(self.seed)
                while self.counts["faults"] < faults and not any(loop.done() for loop in running):
                    self.cause_fault(chance)
            finally:
                self.ending.set()
            for loop in running:
                loop.result()

    def cause_fault(self, chance):
        system = self.system
        # By kind first, or the many replicas would take nearly all of the faults.
        kind = chance.choice(["gateway", "extractor", "indexer", "retriever", "verifier", "nats", "redis"])
        name = chance.choice([name for name in self.names if name.startswith(kind)])
        what = chance.choice(["kill", "pause", "flush"] if kind == "redis" else ["kill", "pause"])
        pause_s, waits = chance.uniform(0.2, 2.0), chance.random() < 0.7
        with suppress(KeyError, ProcessLookupError, redis.ConnectionError):  # it is down already
            if what == "flush":
                system.redis().flushall()
            elif what == "pause":
                system.kill(name, signal.SIGSTOP)
                time.sleep(pause_s)
                system.kill(name, signal.SIGCONT)
            elif waits:
                system.restart(name)
            else:
                system.kill(name)
            self.counts.update(["faults", f"{what} {kind}"])
        time.sleep(pause_s / 4)

    @property
    def names(self):
        addresses = self.system.addresses
        return sorted(
            {*addresses["metrics"], "redis", *(f"nats-{n}" for n in range(addresses["nats"].count(",") + 1))}
        )

    def write_captures(self, number, chance):
        for version in itertools.count():
            if self.ending.wait(chance.uniform(0, 0.4)):
                return
            id_ = f"w{number}-{chance.randrange(IDS_EACH)}"
            if id_ in self.model and chance.random() < 0.4:
                until_acknowledged(lambda id_=id_: self.remove(id_))
                del self.model[id_]
                self.gone[id_] = time.monotonic()
                self.counts["removes"] += 1
                continue
            seed, collection = chance.choice(SEEDS), f"version-{version}"
            capture = Capture(
                reference_photo(seed),
                f"b{seed}",
                id=id_,
                position=chance.choice(PLACES),
                collection=collection,
            )
            if chance.random() < 0.08:
                capture = street.panorama(id_, east_m=chance.uniform(-2, 2), collection=collection)
            self.gone.pop(id_, None)
            # A capture that is only submitted is still on its way when the next command on its id is given.
            write = chance.choice([self.db.add, self.db.submit])
            (result,) = until_acknowledged(lambda write=write, capture=capture: write(capture))
            assert result.status not in ("failed", "skipped"), result
            self.counts["replaces" if id_ in self.model else "adds"] += 1
            self.model[id_] = capture

    def remove(self, id_):
        try:
            self.db.remove_captures(id_)
        except UnavailableError:
            self.counts[f"doubt {id_}"] = 1
            raise
        except InputError:
            assert self.counts[f"doubt {id_}"], f"{id_} was acknowledged, and is not there"
        del self.counts[f"doubt {id_}"]

    def change_site(self, _, chance):
        while not self.ending.wait(chance.uniform(5, 15)):
            site = street.site(
                street.building("front", height_m=chance.uniform(10, 15)), "behind", "opposite"
            )
            until_acknowledged(lambda site=site: self.db.import_site(site))
            self.site = site
            self.counts["site changes"] += 1

    def ask(self, _, chance):
        while not self.ending.wait(0.2):
            anchor, seed = chance.choice([*ANCHORS.items(), *((None, seed) for seed in SEEDS)])
            position, gone = chance.choice([None, PLACES[seed - 2] if anchor else HERE]), dict(self.gone)
            try:
                answer = self.db.recognize(query_photo(seed), position=position, top=100)
            except UnavailableError:
                self.counts["queries refused"] += 1
                continue
            assert anchor in (None, answer.building_id), f"{anchor} was answered with {answer}"
            back = [
                key for key in answer.views if gone.get(key.capture_id, 0) == self.gone.get(key.capture_id)
            ]
            assert not back, f"removed, and still answering: {back}"
            self.counts["queries answered"] += 1

    def settle(self):
        """Waits for the queue to empty, and for all that follows the log to reach its end."""
        system, db = self.system, self.db
        eventually(lambda: not ((info := db.info()).queued_jobs or info.stale_panoramas), PATIENCE_S, 0.2)
        assert not until_acknowledged(lambda: db.jobs("failed"))
        replicas = [name for name in self.names if name.startswith(("retriever", "verifier"))]

        def are_level():
            last = system.stream_state("GAROSU_LOG").last_seq
            return all(system.metric(name, "garosu_log_sequence") == last for name in replicas)

        eventually(are_level, PATIENCE_S, 0.2)
        placed = {f"capture {id_}".encode() for id_, capture in self.model.items() if capture.position}
        eventually(
            lambda: (
                set(system.redis().zrangebyscore((system.redis().keys() or ["none"])[0], 0, "inf")) == placed
            )
        )
        # Nothing is left of the history: one file for each capture, and only the queue's last message.
        eventually(lambda: system.stream_state("GAROSU_JOBS").messages == 1, 60, 0.2)
        eventually(lambda: system.stream_state("GAROSU_FILES").messages == len(self.model), PATIENCE_S, 0.5)


def rows_of(stack, columns):
    """Each living descriptor's key, position and a digest of its codes."""
    rows = set()
    for part in stack.parts:
        segment = part.segment
        for row in part.alive.nonzero()[0]:
            starts = segment.starts["word_counts" if "words" in columns else "point_counts"]
            codes = b"".join(
                segment.columns[name][starts[row] : starts[row + 1]].tobytes() for name in columns
            )
            rows.add(
                (
                    segment.key(row),
                    segment.columns["positions"][row].tobytes(),
                    hashlib.sha256(codes).hexdigest(),
                )
            )
    return rows


def compare_replicas(folder, model_path, shards):
    """From the snapshots that they wrote as they stopped. Returns how many there were."""
    model = Folder(model_path)
    index, compared = model.index(), 0
    for service, codes, columns in (
        ("retriever", "global", ("words", "residuals")),
        ("verifier", "local", ("points", "codes")),
    ):
        expected = rows_of(model.stack(index), columns)
        for shard in range(shards):
            own = {
                row
                for row in expected
                if shard_of(index.captures.info(row[0].capture_id).record.current_position, shards) == shard
            }
            for path in folder.glob(f"state/{service}-{shard}-of-{shards}.*"):
                found = rows_of(Replica(path, codes, shard, shards).contents.own, columns)
                assert found == own, f"{path.name} differs in {sorted({row[0] for row in found ^ own})}"
                compared += 1
    return compared


def run_chaos(folder, faults, seed, replicas=2, shards=2, nats_nodes=1):
    shape = "--replicas", replicas, "--shards", shards, "--nats-nodes", nats_nodes
    # Removals are forgotten, and orphans swept, well within the run.
    with System(
        folder / "system", *shape, history_s=max(faults / 4, 10), job_timeout_s=3, quiet=True
    ) as system:
        chaos = Chaos(system, seed)
        chaos.run(faults)
        chaos.settle()
        with garosu.create(folder / "model", "fast") as model:
            model.import_site(chaos.site)
            model.add(chaos.model.values())
            assert until_acknowledged(chaos.db.captures) == model.captures()
    assert compare_replicas(folder / "system", folder / "model", shards) == 2 * replicas * shards
    return chaos.counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {"faults": 300, "seed": 0, "replicas": 2, "shards": 2, "nats-nodes": 1}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    work = Path(tempfile.mkdtemp(prefix="garosu-chaos-"))
    print(f"Its data and logs are in {work}", flush=True)
    for name, count in sorted(run_chaos(work, **vars(parser.parse_args())).items()):
        print(f"{count:6,} {name}")
    print("No acknowledged write was lost, no removed capture came back, and every replica equals the model.")
