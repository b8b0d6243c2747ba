"""The learned codes of a building: one that pools its tokens, and the signs of each of the best."""

import numpy as np

from garosu.arrays import F32, I64, U8, U64, Bools
from garosu.features.confusing import facade_weights
from garosu.features.descriptor import PATCHES_SHAPE, LearnedCodes, pack_bits
from garosu.features.dinov2 import Tokens, central_weights, shares_under
from garosu.features.tables import TOKEN_WIDTH, Tables
from garosu.features.vanishing import Facade

_REACH_DEVIATIONS, _LEAST_REACH = 3.0, 0.25


def nearest_centres(tokens: F32, centres: F32) -> I64:
    return (tokens @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)


def close_up(rgb: U8) -> U8:
    """The middle of a reference photo, as a visitor who stands nearer would frame it."""
    height, width = rgb.shape[:2]
    return rgb[height * 3 // 20 : height * 3 // 4 + 1, width // 5 : width * 4 // 5 + 1]


def crop_to_facade(rgb: U8, facade: Facade) -> U8:
    """The part of a query that its facade's edges fill, so that a distant building gets as many patches."""
    size = np.array(rgb.shape[1::-1])
    shares = facade.points * (size.max() / size)[:, None] + 0.5
    middle = np.average(shares, 1, facade.weights)
    deviation = np.sqrt(np.average((shares - middle[:, None]) ** 2, 1, facade.weights))
    reach = np.maximum(_REACH_DEVIATIONS * deviation, _LEAST_REACH)
    middle = middle.clip(_LEAST_REACH, 1 - _LEAST_REACH)
    (left, top), (right, bottom) = (np.clip([middle - reach, middle + reach], 0, 1) * size).astype(int)
    return rgb[top : bottom + 1, left : right + 1]


def learned_codes(tokens: Tokens, tables: Tables, mask: Bools | None = None) -> LearnedCodes:
    """A token counts by being facade, by being central, and by the share of its patch under the mask."""
    weights = facade_weights(tokens) * central_weights(tokens.grid)[tokens.places]
    if mask is not None:
        shares = shares_under(mask, tokens.grid)[tokens.places]
        # A sliver of facade would otherwise give the sky's centre a full vote.
        weights *= np.where(shares >= shares.max() / 2, shares + 1e-6, 0)
    best = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), PATCHES_SHAPE[0])]
    centred = tokens.patches[best] - tables.token_centres[0].mean(axis=0)
    patches = pack_bits(centred @ tables.token_projection > 0)
    return LearnedCodes(_pooled(tokens, weights, tables), patches, weights[best] / weights[best].sum())


def _pooled(tokens: Tokens, weights: F32, tables: Tables) -> U64:
    """Binary VLAD, and the signs of the class token."""
    patches, rows = tokens.patches, []
    for centres in tables.token_centres:
        members = np.eye(len(centres), dtype=np.float32)[nearest_centres(patches, centres)] * weights[:, None]
        rows.append((members.T @ patches - members.sum(axis=0)[:, None] * centres) @ tables.token_projection)
    rows.append(((tokens.whole - tables.class_mean) @ tables.class_projection).reshape(-1, TOKEN_WIDTH))
    return pack_bits(np.vstack(rows) > 0)
