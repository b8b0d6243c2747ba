"""Sitting out a part of a running system that is down."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from garosu.errors import UnavailableError

_Result = TypeVar("_Result")


def retrying(
    step: Callable[[], _Result], pause: Callable[[UnavailableError], object], patience_s: float = math.inf
) -> _Result:
    """`pause` runs between tries, and raises to give up early."""
    give_up_at = time.monotonic() + patience_s
    while True:
        try:
            return step()
        except UnavailableError as error:
            if time.monotonic() > give_up_at:
                raise
            pause(error)
