"""The part of training that is the same for every kind of table: reading photos, in a repeatable way."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from garosu.captures.folders import images_under
from garosu.errors import GarosuError, InputError
from garosu.parallel import Progress, map_in_order

FEWEST_PHOTOS = 10
MOST_PHOTOS = 2000
"""A seeded sample of a larger folder: the tables are small, and gain nothing from more."""
_FEWEST_PAIRS = 1000


class _HasPairs(Protocol):
    @property
    def pairs(self) -> int:
        """Points that were found again in a warped copy of the photo."""


_Sample = TypeVar("_Sample", bound=_HasPairs)
_Tables = TypeVar("_Tables")


def train_with(
    sample: Callable[[Path, np.random.Generator], _Sample],
    fit: Callable[[Sequence[_Sample], np.random.Generator], _Tables],
    folders: Sequence[Path | str],
    seed: int,
    on_progress: Progress,
) -> tuple[_Tables, list[InputError]]:
    """What `fit` makes of a sample from each photo, and the photos that could not be read."""
    try:
        import sklearn  # noqa: F401
    except ImportError as error:
        raise GarosuError("Training needs scikit-learn: `pip install scikit-learn`") from error
    rng = np.random.default_rng(seed)
    photos = [photo for folder in folders for photo in images_under(Path(folder))]
    photos = [photos[i] for i in np.sort(rng.permutation(len(photos))[:MOST_PHOTOS])]

    def try_sample(number: int) -> _Sample | InputError:
        try:
            return sample(photos[number], np.random.default_rng([seed, number]))
        except InputError as error:
            return error

    samples: list[_Sample] = []
    unread: list[InputError] = []
    for done, result in enumerate(map_in_order(try_sample, range(len(photos))), 1):
        if isinstance(result, InputError):
            unread.append(result)
        else:
            samples.append(result)
        on_progress(done, len(photos))
    if len(samples) < FEWEST_PHOTOS or sum(found.pairs for found in samples) < _FEWEST_PAIRS:
        raise InputError(
            ", ".join(map(str, folders)),
            f"training needs at least {FEWEST_PHOTOS} readable photos with detail in them",
        )
    # Sums in another order would give other tables on a machine with more cores.
    with threadpool_limits(1):
        return fit(samples, rng), unread
