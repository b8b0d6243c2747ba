"""A gRPC server round plain functions, with tokens, health, reflection, metrics and logs."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from garosu.client.channel import REQUEST_ID, SEQUENCE, read_pem, status_of
from garosu.client.contracts import MAX_MESSAGE_BYTES, SUBMIT, Rpc, rpc_of
from garosu.errors import GarosuError, InputError
from garosu_services.runtime.calls import calling
from garosu_services.runtime.credentials import Access
from garosu_services.runtime.metrics import REQUESTS, record_call
from garosu_services.runtime.process import Process, access_of, log
from garosu_services.runtime.settings import GRPC_PORTS

_SPARE_THREADS = 96
_DRAIN_S = 20
_LONGEST_SEND_S = 120
_NOTICE_S = 0.2
"""For callers to hear that a replica is leaving, before it refuses them."""
_LONGEST_DEADLINE_S = 86_400
_OPTIONS = {
    # Otherwise a second server takes the same port, silently.
    "grpc.so_reuseport": 0,
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.http2.min_ping_interval_without_data_ms": 1000,
    "grpc.keepalive_permit_without_calls": 1,
    # Callers look a name up again only when a connection ends. So they find new replicas within a minute.
    "grpc.max_connection_age_ms": 60_000,
}


@dataclass(frozen=True, slots=True)
class Route:
    rpc: Rpc
    handle: Callable[[Any], Any]
    admit: Callable[[], AbstractContextManager[object]] = nullcontext
    """Entered before the request is read, so that a refusal costs no memory."""


class _Health(health.HealthServicer):  # type: ignore[misc]
    """The library's own deadlocks the server when one watch ends as another begins, as on a reconnection.

    The new watch holds a lock while it waits for the server's one polling thread, and the old one's clean-up
    runs on that thread and wants the lock. Here the clean-up gets a thread of its own.
    """

    def Watch(self, request: Any, context: Any, send_response_callback: Any = None) -> Any:
        def add_callback(work: Callable[[], None]) -> bool:
            return context.add_callback(threading.Thread(target=work, daemon=True).start)

        return super().Watch(request, SimpleNamespace(add_callback=add_callback), send_response_callback)


class _Unread:
    """Calls whose request has not arrived. One that never does would keep its place from the next."""

    def __init__(self) -> None:
        self._since: dict[Any, float] = {}

    def wait_for(self, requests: Iterator[Any], context: Any) -> Any:
        self._since[context] = time.monotonic()
        try:
            return next(requests, None)
        finally:
            del self._since[context]

    def cancel_stalled(self) -> None:
        for context, since in self._since.copy().items():
            if time.monotonic() - since > _LONGEST_SEND_S:
                context.cancel()


def routes(handlers: Mapping[Any, Callable[[Any], Any]]) -> list[Route]:
    return [Route(rpc_of(kind), handle) for kind, handle in handlers.items()]


def serve_rpcs(process: Process, served: Iterable[Route]) -> None:
    settings, access = process.settings, access_of(process.settings)
    threads = settings.max_queries + _SPARE_THREADS
    server = grpc.server(
        ThreadPoolExecutor(threads), options=list(_OPTIONS.items()), maximum_concurrent_rpcs=threads
    )
    unread = _Unread()
    process.repeat(unread.cancel_stalled, pause_s=1)
    methods: dict[str, dict[str, Any]] = defaultdict(dict)
    for route in served:
        # On the wire one message is a stream of one, and a stream is not read until it is asked for.
        handler: Any = grpc.stream_unary_rpc_method_handler(partial(_answer, route, access, unread))
        methods[route.rpc.service][route.rpc.name] = handler
        REQUESTS.labels(route.rpc.name, "OK")
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(*pair) for pair in methods.items()])

    checks = _Health()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([*methods, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    def show(is_ready: bool) -> None:
        status = (
            health_pb2.HealthCheckResponse.SERVING if is_ready else health_pb2.HealthCheckResponse.NOT_SERVING
        )
        for name in ("", *methods):
            checks.set(name, status)

    def drain() -> None:
        checks.enter_graceful_shutdown()
        time.sleep(_NOTICE_S)
        server.stop(_DRAIN_S).wait()

    show(False)
    process.on_readiness.append(show)
    _listen(server, process)
    server.start()
    process.on_stop.callback(drain)


def _listen(server: grpc.Server, process: Process) -> None:
    settings = process.settings
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"{host}:{GRPC_PORTS[process.name] if settings.port is None else settings.port}"
    try:
        if settings.tls_cert and settings.tls_key:
            pair = read_pem(settings.tls_key), read_pem(settings.tls_cert)
            port = server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        else:
            port = server.add_insecure_port(address)
    except RuntimeError as error:
        cause = "the port is taken" + ", or the TLS key or certificate is not valid" * bool(settings.tls_cert)
        raise InputError(address, f"cannot listen here: {cause}") from error
    log.info("listening", address=f"{host}:{port}")


def _answer(route: Route, access: Access, unread: _Unread, messages: Iterator[bytes], context: Any) -> bytes:
    rpc, metadata, start = route.rpc, dict(context.invocation_metadata()), time.perf_counter()
    sequence = str(metadata.get(SEQUENCE, ""))
    timeout_s = remaining if (remaining := context.time_remaining()) < _LONGEST_DEADLINE_S else None
    with calling(
        metadata.get(REQUEST_ID), timeout_s, int(sequence[:18]) if sequence.isdecimal() else 0
    ) as call:
        call.is_active, call.defer = context.is_active, context.add_callback
        code, details, trailing, response = grpc.StatusCode.OK, "", (), b""
        try:
            access.check(metadata.get("authorization"), only_recognises=rpc.name == "Recognize")
            with route.admit():
                requests = map(rpc.request.decode, messages)
                request = requests if rpc is SUBMIT else unread.wait_for(requests, context)
                if request is None:
                    raise InputError(rpc.name, "no request was sent")
                response = rpc.response.encode(route.handle(request))
        except GarosuError as error:
            code, details, trailing = status_of(error)  # type: ignore[assignment]
        except grpc.RpcError:
            code = grpc.StatusCode.CANCELLED
        except Exception:
            log.exception("internal error", method=rpc.name)
            code, details = grpc.StatusCode.INTERNAL, f"internal error; see the logs for {call.request_id}"
    call.afterwards(
        partial(record_call, rpc.name, code.name, time.perf_counter() - start, request_id=call.request_id)
    )
    context.set_trailing_metadata([*trailing, (REQUEST_ID, call.request_id), (SEQUENCE, str(call.sequence))])
    if code != grpc.StatusCode.OK:
        context.abort(code, details)
    return response
