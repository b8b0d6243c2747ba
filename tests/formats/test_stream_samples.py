"""The messages that earlier versions left on NATS, read as today's services read them."""

import lzma
from pathlib import Path

import msgspec
import pytest

from garosu.captures.images import open_picture
from garosu.captures.upload import Upload
from garosu.client.contracts import rpc_of
from garosu.store.codec import decode
from garosu.store.edits import EditBuilding
from garosu.store.replication.entry import Entry
from garosu.store.replication.replica import Replica
from garosu.store.selection import Selection
from garosu_services.indexer.catalogue import Catalogue
from garosu_services.indexer.intake import ticket_of
from garosu_services.runtime.event_log import Logged
from garosu_services.runtime.files import Parcel
from garosu_services.runtime.streams import Stored


@pytest.fixture(params=sorted(Path(__file__).parent.glob("streams-*.xz")), ids=lambda path: path.name)
def messages(request):
    stored = msgspec.msgpack.decode(lzma.decompress(request.param.read_bytes()))
    return [Stored(sequence, subject, data) for subject, sequence, data in stored]


def under(messages, prefix):
    return [message for message in messages if message.subject.startswith(prefix)]


def log_of(messages):
    entries = under(messages, "garosu.log.")
    return [Logged(m.sequence, Entry.decode(decode(m.data, Parcel).inline), None) for m in entries]


def upload_in(messages, file):
    return decode(b"".join(chunk.data for chunk in under(messages, f"garosu.files.{file.name}")), Upload)


def test_an_indexer_finds_every_capture_building_file_and_failure(messages, tmp_path):
    catalogue = Catalogue(tmp_path, None)
    for logged in log_of(messages):
        catalogue.apply(logged)
    index = catalogue.index()
    panorama, photo = records = [info.record for info in index.captures.infos(Selection())]
    assert (panorama.collection, panorama.pose.heading_deg, panorama.correction.heading_deg) == (
        "drive",
        2,
        0,
    )
    assert (photo.id, photo.captured_at.year) == ("photo", 2026)
    assert [removal.id for removal in index.captures.removals()] == ["mistake"]
    assert (list(index.site.removed()), index.site.event("north").attributes["name"]) == (
        ["gone"],
        "North house",
    )
    for record in records:
        assert record.is_of(upload_in(messages, catalogue.upload_of(record.id)).image, None)
    (failed,) = catalogue.jobs.newest("failed", None, -1)
    assert upload_in(messages, catalogue.finished(failed.id).ticket.upload).image == b"junk"


@pytest.mark.parametrize(("codes", "column"), [("global", "words"), ("local", "codes")])
def test_a_replica_holds_the_codes_of_what_is_live(messages, tmp_path, codes, column):
    replica = Replica(tmp_path, codes, 0, 1)
    for logged in log_of(messages):
        replica.apply(logged.sequence, logged.entry)
    stack = replica.contents.own
    assert {"north", "photographed"} == set(stack.descriptors_by_building()) - {"gone"}
    assert all(len(part.segment.columns[column]) for part in stack.parts)


def test_what_was_queued_can_still_be_done(messages):
    queue = under(messages, "garosu.jobs.")[-5:]
    pose, staged, produced, removal, command = (ticket_of(m, m.subject.rpartition(".")[2]) for m in queue)
    assert (pose.kind, pose.capture_id, pose.pose.heading_deg) == ("pose", "panorama", 1)
    assert open_picture(upload_in(messages, staged.upload).image).size == (240, 200)
    assert (produced.capture_id, produced.sole_building) == ("produced", "later")
    assert (removal.kind, removal.capture_id, command.name) == ("remove", "nobody", EditBuilding.__name__)
    edit = rpc_of(EditBuilding).request.decode(command.body.inline)
    assert edit == EditBuilding("north", {"name": "Queued name"})
