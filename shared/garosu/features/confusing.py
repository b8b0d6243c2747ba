"""Tells facade from what confuses: trees, cars, people, road and sky. It needs no model of the site."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np

from garosu.arrays import F32, U8, Bools
from garosu.features.dinov2 import Choice, Dinov2, Tokens, central_weights, grid_of, shares_under
from garosu.features.table_file import TableFile
from garosu.features.tables import TOKEN_WIDTH

_BENEFIT_OF_DOUBT = 0.1
"""A wall behind bare branches still counts for something."""
_CENTRAL_LOG_ODDS, _OFF_MASK_LOG_ODDS = 3.0, 1000.0


@dataclass(frozen=True, slots=True, eq=False)
class FacadeHead(TableFile):
    """Logistic regressions on single tokens. They belong to the extractor, not to a database's tables."""

    early: F32
    """A rougher one, on tokens of the second layer."""
    weights: F32
    bias: F32

    SHIPPED: ClassVar = "facade_head.npz"
    COMMAND: ClassVar = "benchmarks/confusing.py"
    SHAPES: ClassVar = {"early": (TOKEN_WIDTH,), "weights": (TOKEN_WIDTH,), "bias": (1,)}

    def probabilities(self, patches: F32) -> F32:
        return 1 / (1 + np.exp(-(patches @ self.weights + self.bias)))


@cache
def shipped_head() -> FacadeHead:
    return FacadeHead.from_bytes(FacadeHead.read())


def facade_tokens(model: Dinov2, rgb: U8, most: int, mask: Bools | None = None) -> Tokens:
    """Those likeliest to be the subject's facade. Under a mask, only those that touch it."""
    priors = _CENTRAL_LOG_ODDS * central_weights(grid_of(rgb))
    if mask is not None:
        touches = shares_under(mask, grid_of(rgb)) > 0
        priors[~touches] -= _OFF_MASK_LOG_ODDS
        most = min(most, int(touches.sum()))
    return model.tokens(rgb, Choice(shipped_head().early, priors, most))


def facade_weights(tokens: Tokens) -> F32:
    """(N,): how much each token counts."""
    return shipped_head().probabilities(tokens.patches) + np.float32(_BENEFIT_OF_DOUBT)


def facade_map(tokens: Tokens, shape: tuple[int, ...]) -> F32:
    """The same for each pixel. Patches that were not kept count as the least of those that were."""
    weights = facade_weights(tokens)
    grid = np.full(tokens.grid, weights.min(), np.float32)
    grid.flat[tokens.places] = weights
    return np.asarray(cv2.resize(grid, shape[::-1], interpolation=cv2.INTER_LINEAR), np.float32)
