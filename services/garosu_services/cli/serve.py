"""`up`, `serve` and `configure`. Their imports wait until they run: other commands need none."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from garosu import InputError
from garosu_services.cli import flags
from garosu_services.cli.console import complain, say

_Host = Annotated[str | None, Option(metavar="ADDRESS", help="To listen on. Only loopback, unless given.")]


def up(
    data: Annotated[
        Path, Option("--data", metavar="DIR", help="Where the database, secrets and logs are kept.")
    ],
    port: Annotated[int, Option(min=0, max=65535, help="Of the gateway's gRPC. 0 takes a free one.")] = 7400,
    http_port: Annotated[
        int, Option(min=0, max=65535, help="Of its pages and HTTP API. 0 takes a free one.")
    ] = 0,
    host: _Host = None,
    profile: flags.NewProfile = None,
    replicas: Annotated[
        int, Option(min=1, max=16, help="Of each retriever and verifier, and of the extractors.")
    ] = 1,
    shards: Annotated[int, Option(min=1, max=16, help="It can differ from the last run's.")] = 1,
    nats_nodes: Annotated[int, Option(min=1, max=5, help="3 makes a cluster. It cannot change later.")] = 1,
    model: flags.Model = None,
) -> None:
    """Run NATS, Redis and every service on this machine, until Ctrl-C."""
    from garosu.profiles import profile_named
    from garosu_services.launcher.plan import Shape
    from garosu_services.launcher.up import run_all
    from garosu_services.runtime.settings import Settings

    name = profile and profile_named(profile).name
    settings = Settings.read(state=data.expanduser().absolute(), host=host, profile=name, model=model)
    run_all(settings, Shape(port, http_port, replicas, shards, nats_nodes), say, complain)


def serve(
    service: Annotated[
        Literal["gateway", "extractor", "indexer", "retriever", "verifier", "web"], Argument()
    ],
    db: Annotated[str | None, Option("--db", envvar="GAROSU_DB", metavar="DB", help="For `web`.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="For gRPC or, with `web`, for HTTP.")] = None,
    host: _Host = None,
    model: flags.Model = None,
) -> None:
    """Run one service, configured by GAROSU_ variables. `web` serves the pages and HTTP API of --db alone."""
    from garosu_services.runtime.process import Process
    from garosu_services.runtime.settings import Settings

    if service != "web":
        start = import_module(f"garosu_services.{service}.service").start
        Process(service, Settings.read(port=port, host=host, model=model)).run(start)
        return
    if db is None:
        raise InputError("serve web", "give --db")
    from garosu_services.gateway.standalone import start_alone

    Process(service, Settings.read(http_port=port, host=host, model=model)).run(lambda p: start_alone(p, db))


def configure(
    folder: Annotated[Path, Argument(metavar="FOLDER", show_default=False)],
    host: _Host = None,
    nats_port: int = 4222,
    nats_store: Annotated[Path | None, Option(metavar="DIR", help="By default, FOLDER/nats.")] = None,
    nats_monitor_port: Annotated[int | None, Option(help="On loopback, for a health check.")] = None,
    nats_name: Annotated[str, Option(help="Unique within a cluster.")] = "garosu",
    nats_route: Annotated[
        list[str] | None, Option(metavar="HOST:PORT", help="Each node of a cluster.")
    ] = None,
    nats_cluster_port: int = 6222,
    redis_port: int = 6379,
) -> None:
    """Write nats.conf, redis.conf and any secret that is missing into a folder, for GAROSU_SECRETS."""
    from garosu_services.runtime.credentials import write_private
    from garosu_services.runtime.servers import NatsNode, nats_config, redis_config
    from garosu_services.runtime.settings import Settings

    settings = Settings.read(secrets=folder, host=host)
    store = (nats_store or folder / "nats").absolute()
    cluster = nats_name, nats_cluster_port, nats_route or ()
    node = NatsNode(settings.host, nats_port, store, *cluster, nats_monitor_port)
    settings.secret("token")
    write_private(folder / "nats.conf", nats_config(settings, node))
    write_private(folder / "redis.conf", redis_config(settings, settings.host, redis_port))
    say(f"Wrote nats.conf and redis.conf in {folder}")
