"""Every service is configured by these, from `GAROSU_` variables. docs/services.md explains each."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

from platformdirs import user_state_path
from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from garosu.errors import InputError
from garosu.parallel import cores
from garosu.store.jobs import HISTORY
from garosu_services.runtime.credentials import SecretName, secret_in

ServiceName = Literal["gateway", "extractor", "indexer", "retriever", "verifier"]
SERVICES: tuple[ServiceName, ...] = get_args(ServiceName)
GRPC_PORTS: dict[str, int] = {name: 7400 + number for number, name in enumerate(SERVICES)}
METRICS_PORTS: dict[str, int] = {name: 9400 + number for number, name in enumerate(SERVICES)}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GAROSU_", env_ignore_empty=True)

    state: Path = user_state_path("garosu")
    secrets: Path | None = None
    token: SecretStr | None = None
    recognize_token: SecretStr | None = None
    nats_password: SecretStr | None = None
    producer_password: SecretStr | None = None
    redis_password: SecretStr | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_ca: Path | None = None

    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=0, le=65535)
    http_port: int = Field(7480, ge=0, le=65535)
    metrics_host: str | None = None
    metrics_port: int | None = Field(None, ge=0, le=65535)
    nats_url: str = "nats://127.0.0.1:4222"
    redis_url: str = "redis://127.0.0.1:6379"
    extractors: str = f"127.0.0.1:{GRPC_PORTS['extractor']}"
    indexers: str = f"127.0.0.1:{GRPC_PORTS['indexer']}"
    retrievers: str = f"127.0.0.1:{GRPC_PORTS['retriever']}"
    verifiers: str = f"127.0.0.1:{GRPC_PORTS['verifier']}"

    profile: Literal["default", "fast", "paper"] = "default"
    model: Path | None = None
    role: Literal["both", "ingest", "query"] = "both"
    workers: int = Field(default_factory=cores, ge=1, le=1024)
    shard: int = Field(0, ge=0)
    shards: int = Field(1, ge=1, le=1024)
    max_queries: int = Field(32, ge=1, le=4096)
    queue_limit: int = Field(1000, ge=2, le=100_000)
    stream_replicas: int = Field(1, ge=1, le=5)
    job_timeout_s: float = Field(10, ge=1)
    history_s: float = Field(HISTORY.total_seconds(), ge=5)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_photo_mb: float = Field(32, gt=0, le=64)
    max_upload_mb: float = Field(1000, gt=0, le=1e6)
    upload_timeout_s: float = Field(30, gt=0, le=3600)
    photos_per_minute: int = Field(60, ge=0)
    trusted_proxies: str = "127.0.0.1,::1"
    show_views: bool = True
    credit: str | None = None
    credits: dict[str, str] = {}

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.shard >= self.shards:
            raise ValueError("GAROSU_SHARD counts from 0, and must be below GAROSU_SHARDS")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("give both GAROSU_TLS_CERT and GAROSU_TLS_KEY, or neither")
        if self.retrievers.count(";") != self.verifiers.count(";"):
            raise ValueError("GAROSU_RETRIEVERS and GAROSU_VERIFIERS must list as many shards")
        return self

    @classmethod
    def read(cls, **flags: Any) -> Self:
        """From the environment. Flags that were given take its place."""
        try:
            return cls(**{name: value for name, value in flags.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = f"GAROSU_{str(first['loc'][0]).upper()}" if first["loc"] else "settings"
            raise InputError(name, first["msg"].removeprefix("Value error, ")) from None

    @cached_property
    def secrets_folder(self) -> Path:
        return self.secrets or self.state / "secrets"

    @property
    def orphan_age_s(self) -> float:
        """A stored file that no job has named after this long was left by a crash."""
        return min(3600, self.history_s)

    def secret(self, name: SecretName) -> str:
        """From its variable, or else from the folder of secrets, where it is made if need be."""
        given: SecretStr | None = getattr(self, name)
        return given.get_secret_value().strip() if given else secret_in(self.secrets_folder, name)
