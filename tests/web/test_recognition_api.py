import json
import socket
import sys
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPResponse
from io import BytesIO
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
import shapely
import trustme
from facade_photos import query_photo, reference_photo
from PIL import Image
from prometheus_client import REGISTRY
from store.street import FRONT
from structlog.testing import capture_logs
from web.serving import AT_THE_STREET, TOKEN, Client

import garosu
from garosu_services.cli import app
from garosu_services.gateway.web import references
from garosu_services.gateway.web.rate import RateLimit
from garosu_services.runtime.calls import add_request_id, current_call

STRANGER = 7
FORM = "Content-Type: multipart/form-data; boundary=b"
PART = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a.jpg"\r\n\r\n'


@contextmanager
def begun(server, *headers, path="/v1/recognize"):
    """A request of which only the head has been sent."""
    address = urlsplit(server.url)
    with socket.create_connection((address.hostname, address.port), 20) as connection:
        connection.sendall(
            "\r\n".join([f"POST {path} HTTP/1.1", "Host: here", FORM, *headers, "", ""]).encode()
        )
        yield connection


def answer_on(connection):
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read()), response.headers


def test_the_answer_is_that_of_the_command(shared_server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jpg").write_bytes(query_photo(FRONT))
    folder = shared_server.database.info().path
    monkeypatch.setattr(sys, "argv", ["garosu", "query", "--db", folder, "--json", "a.jpg"])
    with pytest.raises(SystemExit):
        app.run()
    printed = json.loads(capsys.readouterr().out.splitlines()[-1])
    served = shared_server.visitor.recognize(query_photo(FRONT)).json()
    assert served.pop("timings_ms").keys() == printed.pop("timings_ms").keys()
    assert served == printed
    assert served["building_id"] == "front"


def test_every_option_reaches_the_search(shared_server):
    def ask(**fields):
        return shared_server.visitor.recognize(query_photo(FRONT), **fields).json()

    near = ask(**AT_THE_STREET, radius_m=75, top=1)
    assert (near["radius_m"], len(near["candidates"])) == (75, 1)
    assert ask(**AT_THE_STREET, use_gps=False)["radius_m"] is None
    assert ask(min_confidence=1)["building_id"] is None


@pytest.mark.parametrize(
    ("photo", "fields", "source", "cause"),
    [
        (b"words", {}, "a.jpg", "not an image"),
        (b"", {}, "a.jpg", "empty"),
        (query_photo(0)[:3000], {}, "a.jpg", "truncated"),
        (query_photo(0), {"lat": 1}, "lat, lon", "both or neither"),
        (query_photo(0), {"lat": "nan", "lon": 1}, "lat", "finite"),
        (query_photo(0), {"radius": 5}, "radius", "not permitted"),
    ],
    ids=range(6),
)
def test_an_error_names_its_source_and_cause(shared_server, photo, fields, source, cause):
    response = shared_server.visitor.recognize(photo, **fields)
    failure = response.json()
    assert (response.status_code, failure["code"], failure["source"]) == (400, "INVALID_ARGUMENT", source)
    assert cause in failure["cause"]
    assert failure["request_id"] == response.headers["x-request-id"]


def test_a_path_is_not_taken_for_a_photo(shared_server, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(query_photo(FRONT))
    response = shared_server.visitor.post("/v1/recognize", files={"image": (None, str(path))})
    assert (response.status_code, response.json()["source"]) == (400, "image")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (garosu.UnavailableError("no verifier"), 503),
        (garosu.DatabaseError("damaged"), 409),
        (KeyError(1), 500),
    ],
)
def test_the_databases_errors_keep_their_kind(shared_server, monkeypatch, error, status):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(shared_server.database, "recognize", fail)
    response = shared_server.visitor.recognize(query_photo(0))
    assert (response.status_code, "retry-after" in response.headers) == (status, status == 503)
    assert response.json()["error"].startswith("internal error" if status == 500 else str(error))


def test_what_is_too_large_or_has_no_token_is_refused_unread(serve, db):
    server, length = serve(db, max_photo_mb=0.01, max_upload_mb=2), "Content-Length: 3000000"
    for path, headers, status, words in [
        ("/v1/recognize", [], 413, "the limit is 10,000"),
        ("/v1/captures", [f"Authorization: Bearer {TOKEN}"], 413, "the limit is 2,000,000"),
        ("/v1/captures", [], 401, "needs a token"),
    ]:
        with begun(server, length, *headers, path=path) as connection:
            answered, failure, _ = answer_on(connection)
            assert (answered, words in failure["error"]) == (status, True)
            assert connection.recv(1) == b""
    with begun(server, "Transfer-Encoding: chunked") as connection:
        chunk = PART + bytes(10_000)
        connection.sendall(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        assert answer_on(connection)[0] == 413


def test_a_stalled_upload_gives_up_its_place(serve, db):
    places = []

    @contextmanager
    def admit():
        if places:
            raise garosu.OverloadedError("too many")
        places.append(1)
        try:
            yield
        finally:
            places.clear()

    server = serve(db, admit=admit, upload_timeout_s=1.5)
    with begun(server, "Content-Length: 1000", "Expect: 100-continue") as stalled:
        assert stalled.recv(100).startswith(b"HTTP/1.1 100")
        with begun(server, "Content-Length: 1000") as second:
            status, _, headers = answer_on(second)
            assert (status, headers["retry-after"]) == (429, "1")
        assert answer_on(stalled)[0] == 408
    assert not places


def test_each_visitor_has_a_rate_and_the_operator_has_none(serve, db):
    server = serve(db, photos_per_minute=2)
    assert [server.visitor.recognize(b"x").status_code for _ in range(2)] == [400, 400]
    with begun(server, "Content-Length: 1000") as connection:
        status, failure, headers = answer_on(connection)
    assert (status, "2 photos a minute" in failure["error"]) == (429, True)
    assert 0 < int(headers["retry-after"]) <= 30
    assert server.operator.recognize(b"x").status_code == 400
    server.visitor.headers["X-Forwarded-For"] = "192.0.2.1"
    assert server.visitor.recognize(b"x").status_code == 400

    unproxied = serve(db, photos_per_minute=1, trusted_proxies="192.0.2.9").visitor
    assert unproxied.recognize(b"x").status_code == 400
    unproxied.headers["X-Forwarded-For"] = "192.0.2.1"
    assert unproxied.recognize(b"x").status_code == 429


def test_a_rate_recovers_with_time_and_covers_a_subscribers_addresses():
    now = [0]
    limit = RateLimit(2, lambda: now[0])
    assert [limit.wait_s(f"2001:db8::{n}") for n in range(3)] == [0, 0, 30]
    assert limit.wait_s("2001:db8:0:1::") == 0
    now[0] = 30
    assert [limit.wait_s("2001:db8::") for _ in range(2)] == [0, 30]


def test_only_recognition_is_open_and_its_own_token_opens_nothing_else(serve, db):
    server = serve(db, recognize_token="visitors")
    holder = Client(server.url, "visitors")
    assert [c.recognize(b"x").status_code for c in (server.visitor, holder, server.operator)] == [
        401,
        400,
        400,
    ]
    paths = server.visitor.ok("GET", "/openapi.json")["paths"]
    calls = [(method, path) for path in paths for method in paths[path]]
    assert {path for method, path in calls if holder.request(method, path).status_code != 401} == {
        "/v1/recognize",
        "/v1/views/{ticket}",
        "/v1/limits",
    }


def test_a_query_is_counted_under_its_id_and_leaves_no_trace(shared_server, monkeypatch):
    def calls():
        labels = {"method": "POST /v1/recognize", "code": "OK"}
        return REGISTRY.get_sample_value("garosu_requests_total", labels) or 0

    def recognize(*arguments, **options):
        seen_ids.append(current_call().request_id)
        return original(*arguments, **options)

    original, seen_ids, before = shared_server.database.recognize, [], calls()
    monkeypatch.setattr(shared_server.database, "recognize", recognize)
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("spooled"))
    visitor = Client(shared_server.url)
    visitor.headers["x-request-id"] = "mine"
    with capture_logs([add_request_id]) as lines:
        assert visitor.recognize(query_photo(0) + bytes(3_000_000), "secret.jpg", lat=12.3456, lon=1).ok
        assert visitor.recognize(query_photo(0), lat=123.456, lon=1).status_code == 400
        assert visitor.get("/v1/views/secret").status_code == visitor.get("/secret").status_code == 404
        # A line is written after its answer has been sent.
        visitor.get("/v1/limits")
    own = [line for line in lines if line["request_id"] == "mine"]
    assert [line["method"] for line in own[1:4]] == [
        "POST /v1/recognize",
        "GET /v1/views/{ticket}",
        "HTTP other",
    ]
    assert not any(word in repr(lines) for word in ("secret", "12.3456", "123.456"))
    assert (seen_ids, calls()) == (["mine"], before + 1)


def test_the_outline_lies_on_the_facade(shared_server):
    facade = cv2.imdecode(np.frombuffer(query_photo(FRONT), np.uint8), cv2.IMREAD_COLOR)
    height, width = facade.shape[:2]
    photo = cv2.copyMakeBorder(facade, 0, 0, width // 2, 0, cv2.BORDER_REPLICATE)
    answer = shared_server.visitor.recognize(
        cv2.imencode(".jpg", photo)[1].tobytes(), explain=True, thorough=True
    ).json()
    assert [building["outline"] for building in answer["buildings"]] == [answer["outline"]]
    found = shapely.Polygon(np.multiply(answer["outline"], photo.shape[1::-1]))
    corners = np.array([[0.6, 0.06], [1.4, 0.1], [1.46, 0.94], [0.53, 0.98]])
    planted = shapely.Polygon(corners * (width, height))
    assert found.intersection(planted).area / found.union(planted).area > 0.85


def test_a_photos_mask_bounds_its_crop_and_its_outline(db):
    size = Image.open(BytesIO(reference_photo(0))).size
    mask = np.zeros(size[::-1], np.uint8)
    mask[: size[1] // 2] = 255
    db.add(garosu.Capture(reference_photo(0), "b", cv2.imencode(".png", mask)[1].tobytes()))
    height, width, _ = db.facade(db.views_of("b")[0]).shape
    assert height / width == pytest.approx(0.54 * size[1] / size[0], rel=0.05)
    outline = db.outline(query_photo(0), db.recognize(query_photo(0)).candidates[0])
    assert outline[:, 1].max() == pytest.approx(0.5, abs=0.06)


def test_a_crop_needs_a_fresh_ticket_that_any_replica_signed(serve, street_db, monkeypatch):
    first, second = serve(street_db, credit="© Us").visitor, serve(street_db).visitor
    reference = first.recognize(query_photo(FRONT), explain=True).json()["candidates"][0]["reference"]
    assert (reference["credit"], reference["captured_on"]) == ("© Us", "2020-05-01")
    url = reference["url"]
    width, height = Image.open(BytesIO(second.get(url).content)).size
    assert max(width, height) <= 400
    assert 0.6 < width / height < 1.1

    changed = url[:-9] + ("A" if url[-9] != "A" else "B") + url[-8:]
    assert first.get(changed).status_code == 404
    assert serve(street_db, token="another").visitor.get(url).status_code == 404
    assert serve(street_db, show_views=False).visitor.get(url).status_code == 404
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda now=time.time(): now + references.LIFETIME_S + 2)  # noqa: B008
        assert second.get(url).status_code == 404
    street_db.remove_captures("p")
    assert second.get(url).status_code == 404


def test_there_are_no_crops_for_a_stranger_or_when_they_are_hidden(serve, shared_server):
    hiding = serve(shared_server.database, show_views=False)
    for server, seed in [(shared_server, STRANGER), (hiding, FRONT)]:
        answer = server.visitor.recognize(query_photo(seed), explain=True, min_confidence=0).json()
        assert [candidate["reference"] for candidate in answer["candidates"]] == [None, None]


def test_it_serves_tls_and_says_why_it_cannot_start(serve, db, tmp_path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = serve(db, tls_cert=pem, tls_key=pem)
    assert server.url.startswith("https://")
    assert server.visitor.get("/", verify=tmp_path / "ca.pem").ok
    with pytest.raises(garosu.InputError, match="already in use"):
        serve(db, port=urlsplit(server.url).port)
    with pytest.raises(garosu.InputError, match="TLS key or certificate"):
        serve(db, tls_cert=pem, tls_key=tmp_path / "ca.pem")
