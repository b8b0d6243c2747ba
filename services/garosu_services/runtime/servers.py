"""The configuration of nats-server and Redis."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from garosu.errors import InputError
from garosu_services.runtime.credentials import SecretName
from garosu_services.runtime.settings import Settings

OLDEST_NATS = (2, 10, 27)
SERVICE_USER, PRODUCER_USER = "garosu", "producer"
_MAX_PAYLOAD_BYTES = 8 * 2**20


@dataclass(frozen=True, slots=True)
class NatsNode:
    host: str
    port: int
    store: Path
    name: str = "garosu"
    cluster_port: int | None = None
    routes: Sequence[str] = ()
    """The hosts and cluster ports of a cluster's nodes."""
    monitor_port: int | None = None
    """On loopback, for a health check."""


def nats_config(settings: Settings, node: NatsNode) -> str:
    password, producer_password = (
        _password(settings, "nats_password"),
        _password(settings, "producer_password"),
    )
    subjects = ["garosu.jobs.add", "garosu.jobs.remove"]
    config: dict[str, object] = {
        "server_name": node.name,
        "host": node.host,
        "port": node.port,
        "max_payload": _MAX_PAYLOAD_BYTES,
        # By default JetStream acknowledges at once, and syncs every two minutes.
        "jetstream": {"store_dir": str(node.store), "sync_interval": "always"},
        # Permissions do not cover reply subjects. In the services' own account, a producer could have the
        # server write its acknowledgement to any subject, the log's included.
        "accounts": {
            "GAROSU": {
                "jetstream": "enabled",
                "users": [{"user": SERVICE_USER, "password": password}],
                "exports": [{"service": subject, "accounts": ["PRODUCERS"]} for subject in subjects],
            },
            "PRODUCERS": {
                "users": [
                    {
                        "user": PRODUCER_USER,
                        "password": producer_password,
                        "permissions": {"publish": subjects, "subscribe": ["_INBOX.>"]},
                    }
                ],
                "imports": [{"service": {"account": "GAROSU", "subject": subject}} for subject in subjects],
            },
        },
    }
    if node.monitor_port:
        config["http"] = f"127.0.0.1:{node.monitor_port}"
    if node.routes:
        config["cluster"] = {
            "name": "garosu",
            "host": node.host,
            "port": node.cluster_port,
            "authorization": {"user": SERVICE_USER, "password": password},
            "routes": [f"nats-route://{SERVICE_USER}:{password}@{route}" for route in node.routes],
        }
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"


def redis_config(settings: Settings, host: str, port: int) -> str:
    """It keeps nothing on disk: the indexer fills it again."""
    lines = f"bind {host}", f"port {port}", f"requirepass {_password(settings, 'redis_password')}", 'save ""'
    return "\n".join(lines) + "\n"


def _password(settings: Settings, name: SecretName) -> str:
    if not re.fullmatch(r"[\w.~-]+", password := settings.secret(name), re.ASCII):
        raise InputError(f"GAROSU_{name.upper()}", "may hold only letters, digits and . _ ~ -")
    return password
