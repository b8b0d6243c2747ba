"""The global descriptor: a scalable compressed Fisher vector (SCFV)."""

import numpy as np

from garosu.arrays import F32
from garosu.features.descriptor import WordCodes, pack_bits
from garosu.features.paper.tables import PaperTables

KEPT_GAUSSIANS = 105


def fisher_codes(root_sift: F32, tables: PaperTables) -> WordCodes:
    """The kept Gaussians, each with the signs of its 32 mean gradients and then of its variances'."""
    reduced = (root_sift - tables.sift_mean) @ tables.sift_axes
    squares, precisions = reduced**2, tables.deviations**-2
    offsets = np.log(tables.priors) - (np.log(tables.deviations) + tables.means**2 * precisions / 2).sum(
        axis=1
    )
    log_densities = reduced @ (tables.means * precisions).T - squares @ precisions.T / 2 + offsets
    # The floor keeps products away from denormal numbers, which are slow.
    shares = np.exp(np.maximum(log_densities - log_densities.max(axis=1, keepdims=True), -40))
    shares /= shares.sum(axis=1, keepdims=True)

    count, first, second = shares.sum(axis=0)[:, None], shares.T @ reduced, shares.T @ squares
    of_means = (first - count * tables.means) / (tables.deviations * np.sqrt(tables.priors)[:, None])
    of_variances = (second - 2 * first * tables.means + count * tables.means**2) * precisions - count
    kept = np.sort(np.argsort(-of_means.std(axis=1), kind="stable")[:KEPT_GAUSSIANS])
    return WordCodes(kept.astype(np.uint16), pack_bits(np.hstack([of_means, of_variances])[kept] > 0))
