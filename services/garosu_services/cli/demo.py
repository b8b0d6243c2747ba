"""`demo`: the whole product, on a street that it renders itself."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import garosu
from garosu.captures.gather import read_queries
from garosu.evaluation.trials import Trial, run_trials
from garosu.store.folder import is_database
from garosu_services.cli import flags
from garosu_services.cli.captures import report_outcomes
from garosu_services.cli.console import complain, counted, progress, save_picture, say, say_table


def demo(
    folder: Annotated[Path, Argument(metavar="FOLDER")] = Path("demo"),
    profile: Annotated[str, Option(metavar=flags.PROFILES, help="`fast` downloads nothing.")] = "default",
    model: flags.Model = None,
) -> None:
    """Render a street, learn it, recognise photos of it, then remove a building."""
    from garosu.synthetic.district import write_district

    street, location = folder / "street", folder / "demo-db"
    say(f"1. Rendering a synthetic street into {street}")
    with progress("Rendering") as on_progress:
        write_district(street, on_progress=on_progress)

    say("2. Importing its footprints and adding its panoramas")
    if is_database(location):
        shutil.rmtree(location)
    with garosu.create(location, profile, model=model) as database:
        say(counted(database.import_site(street / "buildings.geojson").changes.added, "building"))
        with progress("Adding") as on_progress:
            outcomes = database.add(garosu.gather([street / "panoramas.csv"]), on_progress)
        report_outcomes(outcomes)
        save_picture(folder / "preview.jpg", database.preview(outcomes[len(outcomes) // 2].capture_id or ""))

        say("3. Recognising phone photos, taken on another day")
        trials = run_trials(database, read_queries(street / "queries.csv"))
        _say_trials(trials)
        right = [
            (t, t.answer)
            for t in trials
            if t.named == t.query.building_id and isinstance(t.answer, garosu.Answer)
        ]
        if not right:
            complain("error: no photo was recognised")
            raise Exit(1)
        surest, answer = max(right, key=lambda pair: pair[1].confidence)
        save_picture(folder / "match.jpg", database.draw(surest.query.image, answer))

        building_id = answer.candidates[0].building_id
        say(f"4. Removing building {building_id}, and asking again")
        database.remove_building(building_id)
        _say_trials(run_trials(database, [surest.query]))
        database.restore_building(building_id)

    say(f"The building is restored. See {folder / 'match.jpg'} and {folder / 'preview.jpg'}, or try:")
    _say_command("query", "--db", location, surest.query.image)
    say(f"To open the web page, and give it the photos in {surest.query.image.parent}:")
    _say_command("serve", "web", "--db", location, *(["--model", model] if model else []))


def _say_command(*words: object) -> None:
    """Under the name that this one was started by, since its environment may not be activated."""
    program = "garosu" if shutil.which("garosu") == sys.argv[0] else sys.argv[0]
    say("  " + shlex.join([program, *map(str, words)]))


def _say_trials(trials: list[Trial]) -> None:
    rows = [
        (f"  {t.query.image.name}", t.query.building_id, t.named or "unknown", f"{t.answer.confidence:.2f}")
        for t in trials
        if isinstance(t.answer, garosu.Answer)
    ]
    say_table([("  photo", "shows", "answer", "confidence"), *rows])
