"""Runs the application in a thread of a service."""

import socket
import ssl
import threading
from contextlib import nullcontext

import uvicorn

from garosu import Database, InputError, UnavailableError
from garosu_services.gateway.web.app import make_app
from garosu_services.gateway.web.backing import Admit, Backing
from garosu_services.runtime.process import Process, log
from garosu_services.runtime.settings import Settings

_DRAIN_S = 20
_POLL_S = 0.01


def serve_web(process: Process, database: Database, port: int, admit: Admit = nullcontext) -> str:
    """Returns the URL once it answers. `admit` is entered before a photo is read, and must not block."""
    settings = process.settings
    server = uvicorn.Server(_config(Backing(database, settings, admit), settings))
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    try:
        listener = _listen(settings.host, port)
    except OSError as error:
        raise InputError(f"{host}:{port}", f"cannot listen here: {error.strerror}") from error
    url = f"http{'s' if settings.tls_cert else ''}://{host}:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    while not server.started:
        thread.join(_POLL_S)
        if not thread.is_alive():
            raise UnavailableError(f"{url}: the web server did not start")

    def drain() -> None:
        server.should_exit = True
        thread.join(_DRAIN_S + 1)

    process.on_stop.callback(drain)
    log.info("listening", address=url)
    return url


def _config(backing: Backing, settings: Settings) -> uvicorn.Config:
    config = uvicorn.Config(
        make_app(backing),
        ws="none",
        # Its own logs are not structured, and name raw paths.
        log_config=None,
        log_level="critical",
        access_log=False,
        server_header=False,
        forwarded_allow_ips=settings.trusted_proxies,
        timeout_graceful_shutdown=_DRAIN_S,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(settings.tls_cert, f"the TLS key or certificate cannot be used: {error}") from error
    return config


def _listen(host: str, port: int) -> socket.socket:
    family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
    made = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    # asyncio turns Nagle's delay off only where the protocol is named. With it, an answer waits 40 ms.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, made.detach())
