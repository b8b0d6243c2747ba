from facade_photos import query_photo, reference_photo
from running import System
from store.street import FRONT
from web.serving import FACTS, Client, lines_of


def test_a_gateway_answers_as_a_folder_does(shared_server, tmp_path):
    archive = shared_server.operator.get("/v1/export").content
    with System(tmp_path) as system:
        visitor, api = Client(system.addresses["http"]), Client(system.addresses["http"], system.token)
        lines = lines_of(api, "/v1/import", files={"archive": ("a.zip", archive)})
        assert [outcome["status"] for outcome in lines[-1]["result"]] == ["added"]
        for path in ("/v1/coverage", "/v1/captures", "/v1/building?id=front"):
            assert api.ok("GET", path) == shared_server.operator.ok("GET", path)

        visitor.headers["x-request-id"] = "mine"
        clients = visitor, shared_server.visitor
        answers = [client.recognize(query_photo(FRONT), explain=True).json() for client in clients]
        best = [answer["candidates"][0] for answer in answers]
        assert best[0]["attributes"] == FACTS
        assert answers[0]["outline"] == answers[1]["outline"] != []
        crops = [client.get(c["reference"]["url"]).content for client, c in zip(clients, best, strict=True)]
        assert crops[0] == crops[1]
        assert "mine" in [line.get("request_id") for line in system.log("verifier-0-0")]

        fields = {"building_id": "b", "wait": False}
        queued = api.ok("POST", "/v1/captures", files={"image": ("b.jpg", reference_photo(3))}, data=fields)
        failed = api.post("/v1/captures", files={"image": ("c.jpg", b"x")})
        assert (queued["status"], failed.status_code) == ("queued", 400)
        misplaced = api.post("/v1/recognize?lat=1&lon=2", files={"image": query_photo(FRONT)})
        assert misplaced.json()["error"].startswith("lat: belongs in the body")
        (again,) = lines_of(api, "/v1/jobs/retry", json={})[-1]["result"]
        assert again["reason"].startswith("c.jpg: not an image")
