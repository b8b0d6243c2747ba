"""Every command and call, with how to ask for it through each interface. `interfaces.py` times them."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import garosu


@dataclass(frozen=True)
class Operation:
    """Functions take an `trial.Trial`, and names in braces are its attributes."""

    name: str
    python: Callable | None = None
    """Over gRPC it is the same call, on a served database."""
    command: str | None = None
    http: str | None = None
    """The method, the path, and any fields of a form. `@` names a file, as for curl."""
    json: Callable | None = field(default=None, kw_only=True)
    before: Callable = field(default=lambda t: None, kw_only=True)
    """Not timed."""
    calls: int | None = field(default=None, kw_only=True)
    """Left out, a slow one runs once, and others 3 to 12 times."""
    is_served: bool = field(default=True, kw_only=True)
    """False if the call touches no database."""


def new_photo(t):
    return garosu.Capture(t.photo, "new", collection="new")


def remove_new(t):
    t.db.remove_captures([info.record.id for info in t.db.captures(garosu.Selection("new"))])


def add_new(t):
    t.db.add(replace(new_photo(t), id="new"))


def restore_opposite(t):
    with suppress(garosu.InputError):
        t.db.restore_building("opposite")


def find_answer(t):
    t.answer = t.db.recognize(t.facade_photo)


def find_link(t):
    if t.client:
        form = {"image": ("a.jpg", t.facade_photo.read_bytes()), "explain": "true"}
        explained = json.loads(t.client.call("POST", "/v1/recognize", form))
        t.link = explained["candidates"][0]["reference"]["url"].removeprefix("/v1/views/")


def fail_a_job(t):
    if not t.db.jobs("failed"):
        t.db.add(garosu.Capture(t.table, "new"))


def open_and_ask(t):
    with garosu.open(t.location, token=t.token) as db:
        db.recognize(t.facade_photo)


def recognition(name, photo, command=True, **options):
    return Operation(
        name,
        lambda t: t.db.recognize(getattr(t, photo)),
        f"query {{{photo}}}" if command else None,
        f"POST /v1/recognize image=@{{{photo}}}",
        **options,
    )


ON_A_DATABASE = [
    recognition("Recognise", "photo", calls=40),
    recognition("...a 12-megapixel JPEG", "large_jpeg"),
    recognition("...a 12-megapixel HEIC", "large_heic"),
    recognition("...a 12-megapixel HEIC, unsure", "unsure_heic", command=False),
    recognition("Recognise the panorama's facade", "facade_photo", command=False),
    Operation(
        "...thoroughly",
        lambda t: t.db.recognize(t.facade_photo, thorough=True),
        http="POST /v1/recognize image=@{facade_photo} thorough=true",
    ),
    Operation("...with opening and closing", open_and_ask),
    Operation("Draw a match", lambda t: t.db.draw(t.facade_photo, t.answer), before=find_answer),
    Operation(
        "Outline a facade (HTTP: with the query)",
        lambda t: t.db.outline(t.facade_photo, t.answer.candidates[0]),
        http="POST /v1/recognize image=@{facade_photo} explain=true",
        before=find_answer,
    ),
    Operation(
        "Crop a view (HTTP: cached)",
        lambda t: t.db.facade(t.answer.views[0]),
        http="GET /v1/views/{link}",
        before=lambda t: (find_answer(t), find_link(t)),
    ),
    Operation(
        "Add a photo",
        lambda t: t.db.add(new_photo(t)),
        "add {photo} --building new --collection new",
        "POST /v1/captures image=@{photo} building_id=new collection=new",
        before=remove_new,
    ),
    Operation(
        "Submit a photo",
        lambda t: t.db.submit(new_photo(t)),
        http="POST /v1/captures image=@{photo} building_id=new collection=new wait=false",
        before=lambda t: (t.settle(), remove_new(t)),
    ),
    Operation(
        "Remove a capture",
        lambda t: t.db.remove_captures("new"),
        "remove --capture new",
        "DELETE /v1/captures?id=new",
        before=add_new,
    ),
    Operation("List captures", lambda t: t.db.captures(), "list", "GET /v1/captures"),
    Operation("Find a capture", lambda t: t.db.capture("p"), http="GET /v1/capture?id=p"),
    Operation("List buildings", lambda t: t.db.buildings(), "list --buildings", "GET /v1/buildings"),
    Operation("Find a building", lambda t: t.db.building("front"), http="GET /v1/building?id=front"),
    Operation("List its views", lambda t: t.db.views_of("front"), http="GET /v1/building/views?id=front"),
    Operation("Coverage", lambda t: t.db.coverage(), "coverage", "GET /v1/coverage"),
    Operation("Summary", lambda t: t.db.info(), "info", "GET /v1/info"),
    Operation("Limits", http="GET /v1/limits"),
    Operation("List jobs", lambda t: t.db.jobs(), "jobs", "GET /v1/jobs"),
    Operation(
        "Retry a job",
        lambda t: t.db.retry(),
        http="POST /v1/jobs/retry",
        json=lambda t: {"ids": []},
        before=fail_a_job,
    ),
    Operation(
        "Edit a building",
        lambda t: t.db.edit_building("front", {"n": str(t.turn)}),
        "site edit front n={turn}",
        "PATCH /v1/building?id=front",
        json=lambda t: {"n": str(t.turn)},
    ),
    Operation(
        "Remove a building",
        lambda t: t.db.remove_building("opposite"),
        http="DELETE /v1/building?id=opposite",
        before=restore_opposite,
    ),
    Operation(
        "Restore a building",
        lambda t: t.db.restore_building("opposite"),
        "site restore opposite",
        "POST /v1/building/restore?id=opposite",
        before=lambda t: t.db.remove_building("opposite"),
    ),
    Operation("Read a pose", lambda t: t.db.pose_of("p")),
    Operation(
        "Correct a pose",
        lambda t: t.db.correct_pose("p", replace(t.db.pose_of("p"), roll_deg=t.roll_deg)),
        "pose p --roll {roll_deg}",
        "PATCH /v1/capture/pose?id=p",
        json=lambda t: {"roll_deg": t.roll_deg},
    ),
    Operation(
        "Preview a panorama",
        lambda t: t.db.preview("p", width=1024),
        "preview p --width 1024 -o {output}.jpg",
        "GET /v1/capture/preview?id=p&width=1024",
    ),
]


def fill(t):
    if not t.db.captures(garosu.Selection("new")):
        t.db.import_archive(t.archive)


IN_BULK = [
    Operation(
        "Read a table",
        lambda t: garosu.gather([t.table]),
        http="POST /v1/tables table=@{table}",
        is_served=False,
    ),
    Operation("Add photos", lambda t: t.db.add(garosu.gather([t.table])), "add {table}", before=remove_new),
    Operation(
        "Import an archive",
        lambda t: t.db.import_archive(t.archive),
        "import {archive}",
        "POST /v1/import archive=@{archive}",
        before=remove_new,
    ),
    Operation(
        "...by its location",
        lambda t: garosu.import_database(t.archive, t.location, token=t.token),
        before=remove_new,
    ),
    Operation("Export", lambda t: t.db.export(t.output), "export {output}", "GET /v1/export", before=fill),
    Operation("Evaluate", command="eval {table}", before=fill),
    Operation("Read a site file", lambda t: garosu.read_site(t.site), is_served=False),
    Operation(
        "Import a site file",
        lambda t: t.db.import_site(t.site, source="grid"),
        "site import {site} --source grid",
        "POST /v1/site file=@{site} source=grid",
        before=lambda t: t.db.import_site(t.other_site, source="grid"),
    ),
    # Last, since the archive's codes are of no use after it.
    Operation(
        "Reindex",
        lambda t: t.db.reindex(tables=t.other_tables),
        "reindex --tables {other_tables}",
        "POST /v1/reindex tables=@{other_tables}",
        before=fill,
    ),
    Operation("Train the tables", command="train {training} -o {output}.npz"),
    Operation(
        "Render a district",
        command="synthetic {output} --panorama-width 512 --panoramas {scale} --queries 0",
    ),
]

OF_ONE_SIZE = [
    Operation(
        "Make a database",
        lambda t: garosu.create(t.output, "fast").close(),
        "init --db {output} --profile fast",
    ),
    Operation("Write the servers' files", command="configure {output}"),
    Operation("The demo", command="demo {output} --profile fast"),
]

UNTIL_READY = {"serve": "`serve web`, until ready", "up": "`up`, until ready"}
"""They do not end, so `interfaces.py` times them as it starts them."""
