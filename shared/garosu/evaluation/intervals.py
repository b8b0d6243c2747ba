"""How far a measured share may be from the true one."""

from collections.abc import Sequence

import numpy as np

_Z = 1.96


def interval_of(successes: Sequence[bool], groups: Sequence[str]) -> tuple[float, float]:
    """Wilson's 95% interval. Photos of one building tend to fail together, and so count as fewer trials."""
    share, count = float(np.mean(successes)), float(len(successes))
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], np.subtract(successes, share))
    if variance := float((by_group**2).sum()) / count**2:
        count = min(count, share * (1 - share) / variance)
    middle = (count * share + _Z**2 / 2) / (count + _Z**2)
    reach = _Z * (count * share * (1 - share) + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    return max(middle - reach, 0.0), min(middle + reach, 1.0)
