"""One self-contained page of the queries that did not get their right answer."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from importlib import resources

from jinja2 import Environment, StrictUndefined
from PIL import Image

from garosu.database import Database
from garosu.errors import GarosuError
from garosu.evaluation.trials import Outcome, Trial
from garosu.parallel import Progress, map_in_order, no_progress
from garosu.search.answer import Answer

MOST_PICTURES = 200
"""At about 60 KB each. Further misses are listed without one."""
_PICTURE_SIDE = 900
_WORST_FIRST: tuple[Outcome, ...] = ("wrong", "unknown", "unreadable")


def page_of_misses(database: Database, trials: Sequence[Trial], on_progress: Progress = no_progress) -> bytes:
    """Wrong answers come first, and the surest of them first of all."""
    misses = sorted((trial for trial in trials if trial.outcome != "right"), key=_gravity)
    drawn, pictures = misses[:MOST_PICTURES], []
    for picture in map_in_order(lambda trial: _picture(database, trial), drawn):
        pictures.append(picture)
        on_progress(len(pictures), len(drawn))
    template = (resources.files(__package__) / "misses.html").read_text("utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(template).render(
        queries=len(trials),
        counts=Counter(trial.outcome for trial in misses),
        misses=misses,
        pictures=pictures,
        buildings={building.id: building for building in database.buildings()},
    )
    # A file's name need not be valid Unicode.
    return page.encode(errors="backslashreplace")


def _gravity(trial: Trial) -> tuple[int, float]:
    confidence = trial.answer.confidence if isinstance(trial.answer, Answer) else 0
    return _WORST_FIRST.index(trial.outcome), -confidence


def _picture(database: Database, trial: Trial) -> str | None:
    """A JPEG in base 64. None if the photo or its match has gone since, or could never be read."""
    if not isinstance(trial.answer, Answer):
        return None
    try:
        image = Image.fromarray(database.draw(trial.query.image, trial.answer))
    except GarosuError:
        return None
    image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=75)
    return base64.b64encode(file.getvalue()).decode()
