"""The learned global code: binary VLAD of the tokens on a building, and the signs of the class token."""

import cv2
import numpy as np

from garosu.arrays import F32, I64, U64, Bools
from garosu.features.descriptor import VLAD_CENTRES, pack_bits
from garosu.features.dinov2 import Tokens
from garosu.features.local import centrality
from garosu.features.tables import TOKEN_WIDTH, Tables


def nearest_centres(tokens: F32, centres: F32) -> I64:
    return (tokens @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)


def learned_code(tokens: Tokens, tables: Tables, mask: Bools | None = None) -> U64:
    """A token counts by the share of its patch under the mask or, without one, by being central."""
    rows, columns = tokens.patches.shape[:2]
    if mask is None:
        y, x = np.mgrid[:rows, :columns] + 0.5
        weights = centrality(x / columns, y / rows)
    else:
        shares = cv2.resize(mask.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        # A sliver of facade would otherwise give the sky's centre a full vote.
        weights = np.where(shares >= shares.max() / 2, shares, 0).astype(np.float32)
    patches = tokens.patches.reshape(-1, TOKEN_WIDTH)
    members = np.eye(VLAD_CENTRES, dtype=np.float32)[nearest_centres(patches, tables.token_centres)]
    members *= weights.reshape(-1, 1)
    residuals = members.T @ patches - members.sum(axis=0)[:, None] * tables.token_centres
    whole = (tokens.whole - tables.class_mean) @ tables.class_projection
    return pack_bits(np.vstack([residuals @ tables.token_projection, whole.reshape(-1, TOKEN_WIDTH)]) > 0)
