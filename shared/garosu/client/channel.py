"""One gRPC channel, balanced over a service's replicas, and Garosu's errors as they cross it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc

from garosu.captures.files import open_file
from garosu.client.contracts import MAX_MESSAGE_BYTES
from garosu.errors import (
    AccessError,
    DatabaseError,
    GarosuError,
    InputError,
    ModelError,
    OverloadedError,
    UnavailableError,
)

SEQUENCE, REQUEST_ID, ERROR, ERROR_SOURCE = (
    "garosu-sequence",
    "x-request-id",
    "garosu-error",
    "garosu-source-bin",
)
"""Keys of metadata."""
Metadata = Sequence[tuple[str, str | bytes]]

_LONGEST_DETAILS = 800
_MAX_PEM_BYTES = 5_000_000
# Only what changes nothing is sent a second time.
_RETRIED = ("Recognition", "Catalog", "Extractor", "Retriever", "Verifier", "Indexer")
_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "healthCheckConfig": {"serviceName": ""},
    "methodConfig": [
        {
            "name": [{"service": f"garosu.v1.{service}"} for service in _RETRIED],
            "retryPolicy": {
                "maxAttempts": 3,
                "initialBackoff": "0.01s",
                "maxBackoff": "0.1s",
                "backoffMultiplier": 3,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        }
    ],
}
_OPTIONS = {
    "grpc.service_config": json.dumps(_SERVICE_CONFIG),
    "grpc.service_config_disable_resolution": 1,
    "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
    "grpc.per_rpc_retry_buffer_size": MAX_MESSAGE_BYTES,
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_min_time_between_resolutions_ms": 2000,
    # A replica that hangs, rather than dies, is dropped after a few seconds.
    "grpc.keepalive_time_ms": 2000,
    "grpc.keepalive_timeout_ms": 4000,
    "grpc.http2.ping_timeout_ms": 4000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.enable_http_proxy": 0,
    "grpc.use_local_subchannel_pool": 1,
}


class WrongStackError(DatabaseError):
    """A service was asked about a fingerprint or a shard that it does not hold."""


# The most specific first.
_CODES: dict[type[GarosuError], grpc.StatusCode] = {
    InputError: grpc.StatusCode.INVALID_ARGUMENT,
    AccessError: grpc.StatusCode.UNAUTHENTICATED,
    OverloadedError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    WrongStackError: grpc.StatusCode.ABORTED,
    UnavailableError: grpc.StatusCode.UNAVAILABLE,
    ModelError: grpc.StatusCode.FAILED_PRECONDITION,
    DatabaseError: grpc.StatusCode.FAILED_PRECONDITION,
    GarosuError: grpc.StatusCode.INTERNAL,
}
_TRANSIENT = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)


def read_pem(path: Path | str) -> bytes:
    with open_file(Path(path), _MAX_PEM_BYTES) as file:
        return file.read()


def open_channel(addresses: str, tls: bool, authority_file: Path | str | None) -> grpc.Channel:
    """`addresses` is a host and port, whose name may stand for many; or IPv4 ones, with commas between."""
    target = f"ipv4:{addresses}" if "," in addresses else f"dns:///{addresses}"
    options = list(_OPTIONS.items())
    if not tls:
        return grpc.insecure_channel(target, options)
    roots = read_pem(authority_file) if authority_file else None
    return grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), options)


def status_of(error: GarosuError) -> tuple[grpc.StatusCode, str, Metadata]:
    kind = next(kind for kind in _CODES if isinstance(error, kind))
    metadata: list[tuple[str, str | bytes]] = [(ERROR, kind.__name__)]
    details = str(error)[:_LONGEST_DETAILS]
    if isinstance(error, InputError):
        source = error.source[: _LONGEST_DETAILS // 2]
        details = f"{source}: {error.cause[:_LONGEST_DETAILS]}"
        metadata.append((ERROR_SOURCE, source.encode(errors="replace")))
    if isinstance(error, OverloadedError):
        metadata.append(("retry-after", str(error.RETRY_AFTER_S)))
    return _CODES[kind], details.encode(errors="replace").decode(), metadata


def error_of(failure: Any, peer: str) -> GarosuError:
    """What the server raised; or, if the call never got that far, what went wrong with `peer`."""
    metadata, details = dict(failure.trailing_metadata() or ()), failure.details() or ""
    for kind in _CODES:
        if metadata.get(ERROR) == kind.__name__:
            if kind is not InputError:
                return kind(details)
            source = metadata[ERROR_SOURCE].decode()
            return InputError(source, details.removeprefix(f"{source}: "))
    if failure.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return OverloadedError(f"{peer} is overloaded: {details}")
    if failure.code() in _TRANSIENT:
        return UnavailableError(
            f"{peer} cannot be reached, or is not ready: {details.rpartition('last error: ')[2]}"
        )
    return DatabaseError(f"{peer} answered {failure.code().name}: {details}")
