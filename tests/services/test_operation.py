"""One running system, as its operator and its producers meet it."""

import asyncio
import json
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import grpc
import msgspec
import nats
import psutil
import pytest
import trustme
from facade_photos import query_photo, reference_photo
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from PIL import Image
from planted import HERE
from running import GAROSU, System, eventually
from store.checks import candidates, ids, named, photo, statuses

import garosu
from garosu import AccessError, OverloadedError, UnavailableError
from garosu.client.contracts import METHODS, rpc_of
from garosu.client.requests import Recognize

QUEUE_LIMIT = 4


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    limits = {"queue_limit": QUEUE_LIMIT, "max_queries": 2, "job_timeout_s": 1, "history_s": 3600}
    with System(tmp_path_factory.mktemp("system"), recognize_token="visitor", **limits) as running:
        yield running


@pytest.fixture
def db(system):
    with system.open() as database:
        yield database
        eventually(lambda: not database.jobs("queued"))
        database.remove_captures(ids(database))


def channel_to(address):
    return grpc.insecure_channel(address.removeprefix("grpc://"), [("grpc.enable_http_proxy", 0)])


def publish(system, subject, *messages):
    async def work(connection):
        encoded = (m if isinstance(m, bytes) else msgspec.msgpack.encode(m) for m in messages)
        return [
            (await connection.jetstream().publish(subject, content, timeout=2)).seq for content in encoded
        ]

    return system.on_nats(work)


def test_the_compiled_contracts_are_those_in_proto(tmp_path):
    root = Path(__file__).parents[2]
    subprocess.run(["make", "-s", "proto", f"CONTRACTS={tmp_path / 'fresh'}"], cwd=root, check=True)
    assert (tmp_path / "fresh").read_bytes() == (
        resources.files("garosu.client") / "contracts.binpb"
    ).read_bytes()


def test_it_is_healthy_describes_itself_and_listens_on_loopback_alone(system):
    channel = channel_to(system.address)
    assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1
    reflected = ProtoReflectionDescriptorDatabase(channel)
    assert {"garosu.v1.Recognition", "garosu.v1.Ingest", "garosu.v1.Catalog"} < set(reflected.get_services())
    assert reflected.FindFileContainingSymbol("garosu.v1.Ingest").name == "garosu/v1/ingest.proto"
    sockets = [s for child in psutil.Process(system.process.pid).children() for s in child.net_connections()]
    listening = [s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == "LISTEN"]
    assert len(listening) > 10 and set(listening) == {"127.0.0.1"}
    assert not any(path.stat().st_mode & 0o077 for path in (system.folder / "secrets").glob("[!.]*"))


def test_health_watches_that_come_and_go_at_once_do_not_hang_the_server(system):
    def watch_briefly(_):
        watch = stub.Watch(health_pb2.HealthCheckRequest(), timeout=20)
        status = next(watch).status
        watch.cancel()
        return status

    stub = health_pb2_grpc.HealthStub(channel_to(system.address))
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(watch_briefly, range(400))) == {1}


def test_every_call_of_every_service_needs_the_token(system, db):
    names = system.addresses["metrics"]
    addresses = [line["address"] for name in names for line in system.log(name) if "address" in line]
    addresses = [address for address in addresses if not address.startswith("http")]
    refused = set()
    for channel in map(channel_to, addresses):
        for name, method in METHODS.items():
            call = channel.unary_unary(f"/{method.containing_service.full_name}/{name}")
            with pytest.raises(grpc.RpcError) as error:
                call(b"", metadata=[("authorization", "Bearer wrong")], timeout=10)
            if error.value.code() != grpc.StatusCode.UNIMPLEMENTED:
                assert error.value.code() == grpc.StatusCode.UNAUTHENTICATED
                refused.add(name)
    assert refused == set(METHODS)

    db.add(photo(0))
    with garosu.open(system.address, token="visitor") as visitor:
        assert named(visitor, 0) == "b0"
        with pytest.raises(AccessError, match="the token is wrong"):
            visitor.captures()
    with pytest.raises(Exception, match=r"(?i)auth"):
        system.redis(password=None).ping()


def test_producers_add_and_remove_and_a_bad_message_blocks_nothing(system, db):
    good = {"image": reference_photo(0), "id": "a b.*>", "building_id": "b0", "lat": 1, "lon": 2.5}
    path_not_bytes, typo = good | {"image": "/etc/hostname"}, good | {"buidling": "b0"}
    for message in (b"\xc1", path_not_bytes, typo, good | {"image": b"junk", "id": "junk"}, good):
        (last,) = publish(system, "garosu.jobs.add", message)
        eventually(lambda: not db.jobs("queued") and system.stream_state("GAROSU_JOBS").messages <= 2)
    done, junk, misspelt, by_path, garbage = db.jobs(limit=5)
    assert (done.id, done.status, db.capture("a b.*>").record.position.lon) == (last, "indexed", 2.5)
    assert {job.status for job in (junk, misspelt, by_path, garbage)} == {"failed"}
    assert ("buidling" in misspelt.reason, "$.image" in by_path.reason) == (True, True)
    assert "not an image" in db.retry([junk.id])[0].reason
    assert db.draw(query_photo(0), db.recognize(query_photo(0))).any()
    publish(system, "garosu.jobs.remove", {"id": "a b.*>"})
    eventually(lambda: not candidates(db, 0))


def test_a_producer_can_reach_nothing_but_the_queue(system, db):
    before, refusals = system.stream_state("GAROSU_LOG").last_seq, []

    async def note(error):
        refusals.append(str(error))

    async def work(connection):
        await connection.subscribe("garosu.>")
        for subject in ("garosu.log.entry", "garosu.jobs.command", "$JS.API.STREAM.DELETE.GAROSU_LOG"):
            await connection.publish(subject, b"x")
        # The queue's acknowledgement is sent to this reply subject, in the producers' own account.
        await connection.publish(
            "garosu.jobs.remove", msgspec.msgpack.encode({"id": "nobody"}), "garosu.log.entry"
        )
        await connection.flush()
        await asyncio.sleep(0.3)

    system.on_nats(work, error_cb=note)
    eventually(lambda: db.jobs(capture_id="nobody"))
    assert sum("permissions violation" in refusal for refusal in refusals) == 4
    assert system.stream_state("GAROSU_LOG").last_seq == before + 1


def test_a_full_queue_pushes_back_drops_nothing_and_still_takes_a_removal(system, db):
    db.add(photo(0, id="old"))
    system.kill("extractor-ingest", signal.SIGSTOP)
    try:
        adding = ThreadPoolExecutor(1).submit(db.add, [photo(1, id=f"n{n}") for n in range(3 * QUEUE_LIMIT)])
        eventually(lambda: len(db.jobs("queued")) >= QUEUE_LIMIT - 1)
        assert db.remove_captures("old") == ["old"]
        upload = {"image": reference_photo(2), "building_id": "b2"}
        with pytest.raises(nats.js.errors.APIError, match="maximum messages"):
            publish(system, "garosu.jobs.add", *(upload | {"id": f"p{n}"} for n in range(QUEUE_LIMIT + 1)))
        assert len(db.jobs("queued")) <= 2 * QUEUE_LIMIT and not adding.done()
    finally:
        system.kill("extractor-ingest", signal.SIGCONT)
    assert statuses(adding.result(60)) == ["added"] * 3 * QUEUE_LIMIT
    eventually(lambda: len(ids(db)) == 4 * QUEUE_LIMIT)


def test_removals_among_queued_adds_take_what_they_name_and_outlast_a_reindex(system, db):
    db.add([photo(0, id="moved", collection="old"), photo(1, id="other", name="gone.jpg")])
    system.kill("extractor-ingest", signal.SIGSTOP)
    try:
        db.submit([photo(2, id="moved", collection="new"), photo(3, id="late", collection="old")])
        assert db.remove_captures(garosu.Selection("old")) == ["late", "moved"]
        publish(system, "garosu.jobs.remove", {"id": "gone"})
        reindexing = ThreadPoolExecutor(1).submit(db.reindex, "paper")
        eventually(lambda: any(job.kind == "refresh" for job in db.jobs("queued")))
    finally:
        system.kill("extractor-ingest", signal.SIGCONT)
    reindexing.result(120)
    eventually(lambda: not db.jobs("queued"))
    assert [(info.record.id, info.building_ids) for info in db.captures()] == [
        ("moved", ("b2",)),
        ("other", ("b1",)),
    ]
    db.reindex("fast")


def test_a_job_whose_extractors_keep_stopping_fails_alone(system, db):
    system.kill("extractor-ingest", signal.SIGSTOP)
    try:
        doomed, _ = db.submit([photo(0, id="doomed"), photo(1, id="spared")])

        async def begin_and_vanish(connection):
            for attempt in range(6):
                begin = msgspec.msgpack.encode(
                    {"type": "Begin", "message": doomed.id, "attempt": str(attempt)}
                )
                await connection.request("garosu.indexer", msgspec.msgpack.encode([begin, None]), 5)

        system.on_nats(begin_and_vanish, "garosu")
    finally:
        system.kill("extractor-ingest", signal.SIGCONT)
    eventually(lambda: ids(db) == ["spared"])
    assert "extractors stopped 5 times" in db.jobs(capture_id="doomed")[0].reason
    assert [job.status for job in db.retry([doomed.id])] == ["indexed"]


def test_overload_is_refused_at_once_with_a_hint(system, db):
    db.add(photo(0))
    rpc, visitor = rpc_of(Recognize), [("authorization", "Bearer visitor")]
    system.kill("extractor-0", signal.SIGSTOP)
    try:
        call = channel_to(system.address).unary_unary(rpc.path)
        calls = [
            call.future(rpc.request.encode(Recognize(query_photo(0))), metadata=visitor) for _ in range(5)
        ]
        refused = eventually(lambda: (done := [c for c in calls if c.done()])[2:] and done, 3)
        with pytest.raises(OverloadedError, match="try again"):
            db.recognize(query_photo(0))
    finally:
        system.kill("extractor-0", signal.SIGCONT)
    assert {dict(call.trailing_metadata())["retry-after"] for call in refused} == {"1"}
    assert sorted(call.code().name for call in calls) == ["OK"] * 2 + ["RESOURCE_EXHAUSTED"] * 3


def test_a_small_file_of_very_many_pixels_is_refused(db, tmp_path):
    Image.new("1", (9000, 9000)).save(tmp_path / "vast.png")
    with pytest.raises(garosu.InputError, match=r"vast\.png: the image has 9000 x 9000 pixels"):
        db.recognize(tmp_path / "vast.png")


def test_redis_finds_the_square_and_answers_stay_right_without_it(system, db):
    db.add([photo(0, building_id="near", position=HERE), photo(0, id="twin", position=HERE.moved(500, 0))])

    def answered_by(source):
        before = system.metric("retriever-0-0", "garosu_geo_lookups_total", source=source)
        answer = db.recognize(query_photo(0), position=HERE.moved(59, time.monotonic() % 50))
        assert [candidate.building_id for candidate in answer.candidates] == ["near"]
        return system.metric("retriever-0-0", "garosu_geo_lookups_total", source=source) > before

    eventually(lambda: answered_by("redis"))
    system.kill("indexer", signal.SIGSTOP)
    try:
        system.redis().flushall()
        assert answered_by("stack")
    finally:
        system.kill("indexer", signal.SIGCONT)
    eventually(lambda: answered_by("redis"))
    system.kill("redis")
    assert answered_by("stack")
    eventually(lambda: answered_by("redis"))


def test_one_request_id_is_in_every_log_and_the_query_is_nowhere(system, db):
    db.add(photo(0, position=HERE))
    secret = query_photo(0) + b"a visitor's own bytes"
    request = Recognize(secret, garosu.database.QueryOptions(garosu.Position(37.5201234, 127.0204321)))
    rpc, metadata = rpc_of(Recognize), [("authorization", "Bearer visitor"), ("x-request-id", "trace-1")]
    channel_to(system.address).unary_unary(rpc.path)(rpc.request.encode(request), metadata=metadata)
    for name in ("gateway", "extractor-0", "retriever-0-0", "verifier-0-0"):
        eventually(lambda name=name: any(line.get("request_id") == "trace-1" for line in system.log(name)))
    for path in system.folder.rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        assert not any(trace in content for trace in (b"a visitor's own bytes", b"37.52012", b"127.02043")), (
            path
        )


def test_queries_and_writes_go_on_through_a_reindex(system, db):
    db.add([photo(seed, id=f"c{seed}") for seed in range(4)])
    reindexing, rounds = ThreadPoolExecutor(1).submit(db.reindex, "paper"), 0
    while not reindexing.done():
        assert named(db, 0) == "b0"
        db.add(photo(4 + rounds % 2, id="changing"))
        rounds += 1
    reindexing.result()
    assert (rounds > 0, db.info().profile, named(db, 4 + (rounds - 1) % 2)) == (
        True,
        "paper",
        f"b{4 + (rounds - 1) % 2}",
    )
    assert [named(db, seed) for seed in range(4)] == ["b0", "b1", "b2", "b3"]
    db.reindex("fast")


def test_the_streams_hold_what_is_live_and_not_the_history(system, db):
    def held():
        return [system.stream_state(f"GAROSU_{name}").bytes for name in ("LOG", "FILES", "JOBS")]

    db.add(photo(0, id="a"))
    time.sleep(0.5)
    before = held()
    db.add([photo(0, id="a", collection=str(version)) for version in range(8)])
    eventually(lambda: all(new < old + 10_000 for old, new in zip(before, held(), strict=True)))


def test_a_second_up_is_refused_and_a_second_indexer_stands_by_and_takes_over(system, db, tmp_path):
    again = subprocess.run(
        [*GAROSU, "up", "--data", system.folder, "--port", "0"], capture_output=True, text=True
    )
    assert (again.returncode, "another `garosu up` is running" in again.stderr) == (1, True)
    variables = psutil.Process(system.addresses["pids"]["indexer"]).environ()
    variables |= {"GAROSU_PORT": "0", "GAROSU_METRICS_PORT": "0", "GAROSU_STATE": str(tmp_path)}
    with subprocess.Popen([*GAROSU, "serve", "indexer"], env=variables, stderr=subprocess.PIPE) as standby:
        assert "standing by" in json.loads(standby.stderr.readline())["cause"]
        assert statuses(db.add(photo(0, id="x"))) == ["added"]
        system.kill("indexer", signal.SIGSTOP)
        try:
            assert any(json.loads(line)["event"] == "serving" for line in standby.stderr)
            publish(system, "garosu.jobs.remove", {"id": "x"})
            eventually(lambda: not candidates(db, 0))
        finally:
            deposed = system.kill("indexer", signal.SIGCONT)
            standby.terminate()
            standby.communicate()
    # The first finds out that it has been replaced, restarts, and carries on from the other's entries.
    eventually(lambda: system.addresses["pids"].get("indexer", deposed) != deposed and not db.captures(), 90)
    assert standby.returncode == 0


def test_a_copy_of_the_nats_store_restores_everything_here_behind_tls(system, db, tmp_path, monkeypatch):
    db.add([photo(0, id="kept"), photo(1, id="removed")])
    db.remove_captures("removed")
    paused = ("gateway", "extractor-ingest", "indexer", "nats-0")
    for name in paused:
        system.kill(name, signal.SIGSTOP)
    shutil.copytree(system.folder / "nats-0", tmp_path / "restored" / "nats-0")
    for name in reversed(paused):
        system.kill(name, signal.SIGCONT)

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        pem := tmp_path / "server.pem"
    )
    with System(tmp_path / "restored", tls_cert=pem, tls_key=pem) as restored:
        with pytest.raises(UnavailableError), garosu.open(restored.address.replace("grpcs", "grpc")) as plain:
            plain.info()
        monkeypatch.setenv("GAROSU_TLS_CA", str(tmp_path / "ca.pem"))
        copy = restored.open()
        assert (copy.captures(), candidates(copy, 1), restored.token != system.token) == (
            db.captures(),
            ["b0"],
            True,
        )
        assert copy.draw(query_photo(0), copy.recognize(query_photo(0))).any()
        children = psutil.Process(restored.process.pid).children()
    assert (restored.process.returncode, psutil.wait_procs(children, 0)[1]) == (0, [])
