"""The web server in this process, and a client for it."""

import json
from contextlib import contextmanager, nullcontext

import requests
from planted import HERE
from shapely.geometry import mapping
from store import street

from garosu_services.gateway.web import serve_web
from garosu_services.runtime.process import Process
from garosu_services.runtime.settings import Settings

TOKEN = "operator-token"
FACTS = {"name": "Town hall", "address": "1 High Street", "url": "https://hall.example/visit"}
AT_THE_STREET = {"lat": HERE.lat, "lon": HERE.lon}


class Client(requests.Session):
    def __init__(self, url, token=None):
        super().__init__()
        self.url, self.trust_env = url, False
        self.headers.update({"Authorization": f"Bearer {token}"} if token else {})

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=120, **options)

    def ok(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def recognize(self, photo, name="a.jpg", **fields):
        return self.post("/v1/recognize", files={"image": (name, photo)}, data=fields)


def lines_of(client, path, **options):
    response = client.post(path, headers={"Accept": "application/x-ndjson"}, **options)
    return [json.loads(line) for line in response.iter_lines()]


class Server:
    def __init__(self, url, database):
        self.url, self.database = url, database
        self.visitor, self.operator = Client(url), Client(url, TOKEN)


@contextmanager
def serving(database, admit=nullcontext, port=0, **settings):
    process = Process("web", Settings(**{"token": TOKEN, "photos_per_minute": 0} | settings))
    with process.on_stop:
        yield Server(serve_web(process, database, port, admit), database)


def plant_street(database):
    """`front` and `opposite` can be recognised, from the panorama `p`."""
    database.import_site(street.site(street.building("front", **FACTS), "behind", "opposite"))
    database.add(street.panorama(collection="drive"))


def east_and_heading(database):
    pose = database.pose_of("p")
    return float(HERE.offsets_m(pose.position.lat, pose.position.lon)[0]), pose.heading_deg


def footprints(*names):
    """GeoJSON of the planted street's buildings."""
    features = [
        {
            "type": "Feature",
            "properties": {"id": name, "height": street.HEIGHT_M},
            "geometry": mapping(street.footprint(name)),
        }
        for name in names
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()
