"""What a restart onto a new version meets."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from facade_photos import query_photo
from running import System, eventually
from store import street
from store.checks import named, photo

from garosu import DatabaseError, UnavailableError
from garosu.client.channel import WrongStackError
from garosu_services.runtime.calls import Peer
from garosu_services.runtime.settings import Settings
from garosu_services.runtime.stages import Describe, Survey, Target, stamped

MORE_THAN_A_WINDOW = 70


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    """Filled by an earlier extractor, and then started again."""
    folder, earlier = tmp_path_factory.mktemp("system"), tmp_path_factory.mktemp("earlier")
    (earlier / "sitecustomize.py").write_text(
        "import garosu.features.extractor as e; e.EXTRACTOR_VERSION = 0"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(earlier), prepend=os.pathsep)
        with System(folder) as before, before.open() as db:
            db.add([photo(5, id=f"c{number}") for number in range(MORE_THAN_A_WINDOW)])
            db.add(street.panorama())
    with System(folder) as running:
        yield running


def test_the_reindex_holds_adds_and_ignores_what_the_old_generation_cannot_do(system):
    with system.open() as db:
        with pytest.raises(DatabaseError, match="garosu reindex"):
            db.recognize(query_photo(0))
        with pytest.raises(DatabaseError, match="garosu reindex"):
            db.import_site(street.site())
        system.kill("extractor-ingest", signal.SIGSTOP)
        try:
            reindexing = ThreadPoolExecutor(1).submit(db.reindex)
            eventually(lambda: len(db.jobs("queued")) > 10)
            db.submit(photo(1, id="meanwhile"))
        finally:
            system.kill("extractor-ingest", signal.SIGCONT)
        reindexing.result(120)
        eventually(lambda: not db.jobs("queued"))
        assert db.capture("meanwhile").building_ids == ("b1",)
        assert named(db, street.FRONT) == "front"


def test_the_stages_refuse_a_gateway_of_another_version(system):
    def call(name, request):
        address = next(line["address"] for line in system.log(name)[::-1] if "address" in line)
        return Peer(name, address, Settings(token=system.token), 10).call(request)

    for name, request in (
        ("extractor-0", lambda fingerprint: Describe(fingerprint, query_photo(0))),
        ("retriever-0-0", lambda fingerprint: Survey(Target(fingerprint, 0, 1), None)),
    ):
        with pytest.raises(UnavailableError, match="different versions"):
            call(name, request("0123"))
        with pytest.raises(WrongStackError, match="reindexed"):
            call(name, request(stamped("0123")))


def test_a_signal_that_lands_on_another_thread_stops_the_service():
    program = """
import signal, threading
from garosu_services.runtime.process import Process
from garosu_services.runtime.settings import Settings

signal_itself = threading.Timer(0.3, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM))
Process("gateway", Settings(metrics_port=0)).run(lambda _: signal_itself.start())
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=30)
