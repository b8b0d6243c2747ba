"""The learned global code: binary VLAD of the tokens on a building, and the signs of the class token."""

import cv2
import numpy as np

from garosu.arrays import F32, I64, U8, U64, Bools
from garosu.features.descriptor import pack_bits
from garosu.features.dinov2 import Tokens
from garosu.features.local import centrality
from garosu.features.tables import TOKEN_WIDTH, Tables

_CLOSE_UP_WEIGHT = 0.5


def nearest_centres(tokens: F32, centres: F32) -> I64:
    return (tokens @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)


def close_up(rgb: U8) -> U8:
    """The middle of a reference photo, as a visitor who stands nearer would frame it."""
    height, width = rgb.shape[:2]
    return rgb[height * 3 // 20 : height * 3 // 4 + 1, width // 5 : width * 4 // 5 + 1]


def learned_code(
    tokens: Tokens, tables: Tables, mask: Bools | None = None, closer: Tokens | None = None
) -> U64:
    patches, weights = tokens.patches.reshape(-1, TOKEN_WIDTH), _weights(tokens, mask).ravel()
    if closer:
        patches = np.vstack([patches, closer.patches.reshape(-1, TOKEN_WIDTH)])
        weights = np.pad(weights, (0, len(patches) - len(weights)), constant_values=_CLOSE_UP_WEIGHT)
    rows = []
    for centres in tables.token_centres:
        members = np.eye(len(centres), dtype=np.float32)[nearest_centres(patches, centres)] * weights[:, None]
        rows.append((members.T @ patches - members.sum(axis=0)[:, None] * centres) @ tables.token_projection)
    rows.append(((tokens.whole - tables.class_mean) @ tables.class_projection).reshape(-1, TOKEN_WIDTH))
    return pack_bits(np.vstack(rows) > 0)


def _weights(tokens: Tokens, mask: Bools | None) -> F32:
    """A token counts by the share of its patch under the mask or, without one, by being central."""
    rows, columns = tokens.patches.shape[:2]
    if mask is None:
        y, x = np.mgrid[:rows, :columns] + 0.5
        return centrality(x / columns, y / rows)
    shares = cv2.resize(mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
    # A sliver of facade would otherwise give the sky's centre a full vote.
    return np.where(shares >= shares.max() / 2, shares, 0).astype(np.float32)
