"""How well the site agrees with the image, for every pose on a grid. Scores are in degrees of the horizon."""

import numpy as np

from garosu.arrays import F32, I32
from garosu.captures.alignment.evidence import COLUMN_DEG, COLUMNS, LEVELS
from garosu.captures.alignment.outline import NOTHING, Sight
from garosu.kernels import kernel

TURNS = 64
TURNS_DEG = (np.arange(TURNS) - TURNS // 2) * COLUMN_DEG
"""What may be added to the heading: a turn only shifts the columns, so all are scored in one pass."""


def roof_scores(table: F32, sight: Sight, lifts_m: F32) -> F32:
    """(eyes, lifts, TURNS): the sum of a (LEVELS, COLUMNS) table along the site's skyline."""
    return _sum_roofs(_turnable(table), sight.roof_up_m, sight.roof_out_m, lifts_m)


def corner_scores(table: F32, sight: Sight) -> F32:
    """(eyes, TURNS): the sum of a (LEVELS, COLUMNS) table at the tops of the site's corners."""
    return _sum_roofs(_turnable(table), sight.corner_up_m, sight.corner_out_m, np.zeros(1, np.float32))[:, 0]


def wall_scores(table: F32, sight: Sight) -> F32:
    """(eyes, TURNS): the sum of a (BEARINGS, COLUMNS) table along the site's walls."""
    return _sum_walls(_turnable(table), sight.wall_bearings)


def _turnable(table: F32) -> F32:
    """Mirrored and wrapped, so that a column's values under all turns lie side by side."""
    return np.pad(table[:, ::-1] * np.float32(COLUMN_DEG), ((0, 0), (TURNS // 2, TURNS // 2)), "wrap")


@kernel
def _sum_roofs(table: F32, ups_m: F32, outs_m: F32, lifts_m: F32) -> F32:
    sums = np.zeros((len(ups_m), len(lifts_m), TURNS), np.float32)
    for eye in range(len(ups_m)):
        for column in range(COLUMNS):
            out_m = outs_m[eye, column]
            for lift in range(len(lifts_m) if out_m > 0 else 0):
                up_m = ups_m[eye, column] - lifts_m[lift]
                if up_m > 0:
                    level = np.uintp(min(up_m / (up_m + out_m) * LEVELS, LEVELS - 1))
                    for turn in range(TURNS):
                        sums[eye, lift, turn] += table[level, np.uintp(COLUMNS - 1 - column + turn)]
    return sums


@kernel
def _sum_walls(table: F32, bearings: I32) -> F32:
    sums = np.zeros((len(bearings), TURNS), np.float32)
    for eye in range(len(bearings)):
        for column in range(COLUMNS):
            bearing = bearings[eye, column]
            if bearing != NOTHING:
                for turn in range(TURNS):
                    sums[eye, turn] += table[bearing, np.uintp(COLUMNS - 1 - column + turn)]
    return sums
