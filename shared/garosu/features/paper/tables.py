"""The frozen tables that `garosu train --profile paper` fits."""

from dataclasses import dataclass
from typing import ClassVar

from garosu.arrays import F32
from garosu.features.table_file import TableFile

GAUSSIANS = 128
FISHER_DIMENSIONS = 32
RELEVANCE_STEPS = 16


@dataclass(frozen=True, slots=True, eq=False)
class PaperTables(TableFile):
    peak_relevance: F32
    """Figure 8: quantised values in the first row, and the probability of a correct match in the second."""
    scale_relevance: F32
    thresholds: F32
    """The two of each ternary element."""
    sift_mean: F32
    sift_axes: F32
    priors: F32
    means: F32
    deviations: F32
    distance_weights: F32
    """SCFV's w(h), for the means and for the variances."""

    SHIPPED: ClassVar = "paper/tables.npz"
    COMMAND: ClassVar = "garosu train --profile paper"
    SHAPES: ClassVar = {
        "peak_relevance": (2, RELEVANCE_STEPS),
        "scale_relevance": (2, RELEVANCE_STEPS),
        "thresholds": (2, 128),
        "sift_mean": (128,),
        "sift_axes": (128, FISHER_DIMENSIONS),
        "priors": (GAUSSIANS,),
        "means": (GAUSSIANS, FISHER_DIMENSIONS),
        "deviations": (GAUSSIANS, FISHER_DIMENSIONS),
        "distance_weights": (2, FISHER_DIMENSIONS + 1),
    }
