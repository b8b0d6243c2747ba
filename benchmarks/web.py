"""HTTP against gRPC through `garosu up`; and a large site's import, coverage and map."""

import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from harness import print_machine, print_table, spread, times_ms
from playwright.sync_api import sync_playwright
from urllib3 import encode_multipart_formdata

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from facade_photos import query_photo
from planted import HERE
from running import System
from store import street

PAIRS = 300
LARGE = 10_000
SPACING_M = 25

FRAMES = """async () => {
    const map = document.getElementById("map"), box = map.getBoundingClientRect(), gaps = [];
    const mouse = (type, x) => map.dispatchEvent(
        new MouseEvent(type, { bubbles: true, clientX: box.width / 2 + x, clientY: box.height / 2 }));
    let last = await new Promise(requestAnimationFrame);
    const frames = async (count, step) => {
        for (let n = 0; n < count; n++) {
            step(n);
            const now = await new Promise(requestAnimationFrame);
            gaps.push(now - last);
            last = now;
        }
    };
    for (let zoom = 0; zoom < 4; zoom++) {
        mouse("mousedown", 0);
        await frames(50, (n) => mouse("mousemove", 400 * Math.sin(n / 8)));
        if (!document.body.classList.contains("leaflet-dragging")) throw new Error("the map did not move");
        mouse("mouseup", 0);
        await frames(25, (n) => n || document.querySelector(".leaflet-control-zoom-in").click());
    }
    return gaps;
}"""
"""Drags the map and zooms in, four times, starting with every building in view."""


class Http:
    def __init__(self, url, token):
        self._connection = HTTPConnection(urlsplit(url).netloc)
        self._headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "gzip"}
        self._used_at = 0

    def call(self, method, path, form=None, fields=None):
        body, kind = (
            encode_multipart_formdata(form) if form else (fields and json.dumps(fields), "application/json")
        )
        # A connection that has been idle is closed by the server.
        if time.monotonic() - self._used_at > 2:
            self._connection.close()
        self._connection.request(method, path, body, self._headers | {"Content-Type": kind})
        response = self._connection.getresponse()
        content, self._used_at = response.read(), time.monotonic()
        assert response.status == 200, content
        return content

    def close(self):
        self._connection.close()


def grid(count):
    """GeoJSON of octagons, north of the street and out of its panorama's reach."""
    side, angles = int(np.ceil(count**0.5)), np.linspace(0, 2 * np.pi, 9)
    features = []
    for number in range(count):
        north_m, east_m = np.multiply(divmod(number, side), SPACING_M)
        lat, lon = HERE.degrees_at(east_m + 9 * np.cos(angles), 300 + north_m + 9 * np.sin(angles))
        geometry = {"type": "Polygon", "coordinates": [np.column_stack([lon, lat]).round(7).tolist()]}
        properties = {"id": f"g{number}", "name": f"Building {number}"}
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def against_grpc(database, http, photo):
    """In turns, so that both meet the same noise."""
    ways = [
        lambda: database.recognize(photo),
        lambda: json.loads(http.call("POST", "/v1/recognize", {"image": ("a.jpg", photo)})),
    ]
    grpc, web = times_ms(lambda number: ways[number % 2](), 2 * PAIRS + 20)[20:].reshape(-1, 2).T
    rows = [
        ("gRPC", spread(grpc)),
        ("HTTP", spread(web)),
        ("HTTP adds", f"{np.median(web) - np.median(grpc):.2f}"),
    ]
    print_table(f"One recognition, {len(photo) // 1000} kB", ("Over", "ms: median / mean / p95"), rows)


def large_site(http):
    """`interfaces.py` times every call, but on no site as large as this."""
    form = {"file": ("grid.geojson", grid(LARGE))}
    import_ms = times_ms(lambda _: http.call("POST", "/v1/site", form), 1)[0]
    coverage_ms = np.median(times_ms(lambda _: http.call("GET", "/v1/coverage"), 3))
    rows = [("POST /v1/site", f"{import_ms:,.0f}"), ("GET /v1/coverage", f"{coverage_ms:,.0f}")]
    print_table(f"At {LARGE:,} buildings", ("Call", "ms"), rows)


def map_frames(url, token):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page, start = browser.new_page(viewport={"width": 1280, "height": 800}), time.perf_counter()
        page.goto(f"{url}/operator#token={token}")
        page.wait_for_selector("#map canvas")
        opening_s = time.perf_counter() - start
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        gaps_ms = np.array(page.evaluate(FRAMES))
        metrics = {m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]}
    row = (
        f"{opening_s:.1f}",
        spread(gaps_ms),
        f"{gaps_ms.max():.0f}",
        f"{1e3 * metrics['TaskDuration'] / len(gaps_ms):.1f}",
    )
    header = "s to open", "ms a frame: median / mean / p95", "Longest", "ms of the page's thread a frame"
    print_table(f"The map at {LARGE:,} buildings, with no GPU", header, [row])


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as folder, System(folder, quiet=True) as system:
        url = system.addresses["http"]
        with system.open() as database, closing(Http(url, system.token)) as http:
            database.import_site(street.site())
            database.add(street.panorama())
            against_grpc(database, http, query_photo(street.FRONT))
            large_site(http)
        map_frames(url, system.token)


if __name__ == "__main__":
    main()
