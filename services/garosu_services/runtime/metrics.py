"""The metrics that every service has, and the port that shows them beside its probes."""

import threading
from collections.abc import Callable
from http.server import ThreadingHTTPServer

import structlog
from prometheus_client import Counter, Gauge, Histogram, MetricsHandler, disable_created_metrics

from garosu.errors import InputError

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.015, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

_log = structlog.get_logger()
disable_created_metrics()  # type: ignore[no-untyped-call]
READY = Gauge("garosu_ready", "1 while the service takes requests")
REQUESTS = Counter("garosu_requests", "Calls answered, by gRPC status", ["method", "code"])
REQUEST_SECONDS = Histogram("garosu_request_seconds", "Time to answer a call", ["method"], buckets=SECONDS)


def record_call(method: str, code: str, seconds: float, **fields: str) -> None:
    """An error's text is left out: it may hold a query's position."""
    REQUESTS.labels(method, code).inc()
    REQUEST_SECONDS.labels(method).observe(seconds)
    _log.info("call", method=method, code=code, ms=round(1e3 * seconds, 2), **fields)


def serve_metrics(host: str, port: int, is_ready: Callable[[], bool]) -> None:
    class Handler(MetricsHandler):
        def do_GET(self) -> None:
            if self.path not in ("/healthz", "/readyz"):
                super().do_GET()
                return
            self.send_response(200 if self.path == "/healthz" or is_ready() else 503)
            self.end_headers()

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise InputError(f"{host}:{port}", f"{error.strerror}; set GAROSU_METRICS_PORT to another") from error
    threading.Thread(target=server.serve_forever, daemon=True).start()
