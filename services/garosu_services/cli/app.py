"""Puts the commands together, and turns Garosu's errors into messages."""

import sys
from typing import Annotated

import typer

from garosu import GarosuError
from garosu_services.cli import (
    captures,
    coverage,
    databases,
    demo,
    evaluation,
    jobs,
    panoramas,
    queries,
    serve,
    site,
    tools,
)
from garosu_services.cli.console import announce_compiling, complain, escape_what_cannot_be_printed, say

app = typer.Typer(
    help="Photograph a building, and Garosu tells you which one it is.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"garosu {version('garosu')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command()(databases.init)
app.command()(captures.add)
app.command()(queries.query)
app.command("eval")(evaluation.evaluate)
app.command()(captures.remove)
app.command("list")(captures.list_contents)
app.command()(databases.info)
app.command()(coverage.coverage)
app.add_typer(site.app, name="site")
app.command()(panoramas.preview)
app.command()(panoramas.pose)
app.command()(databases.export)
app.command("import")(databases.import_archive)
app.command()(databases.reindex)
app.command()(jobs.jobs)
app.command()(serve.up)
app.command()(serve.serve)
app.command()(serve.configure)
app.command()(tools.train)
app.command()(tools.synthetic)
app.command()(demo.demo)


def run() -> None:
    announce_compiling()
    escape_what_cannot_be_printed()
    try:
        app(prog_name="garosu")
    except GarosuError as error:
        complain(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        complain(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
