"""Which shard a capture is in."""

import math
import zlib

from garosu.geo import Position

_CELL_DEG = 0.005
"""Of latitude: about 555 m. Cells are no narrower than they are high, so a search square touches few."""


def shard_of(position: Position | None, shards: int) -> int:
    """Captures with no position have a cell of their own."""
    if position is None:
        return 0
    row = math.floor(position.lat / _CELL_DEG)
    poleward_deg = min(max(abs(row), abs(row + 1)) * _CELL_DEG, 90)
    columns = max(int(360 * math.cos(math.radians(poleward_deg)) / _CELL_DEG), 1)
    column = int((position.lon + 180) / 360 * columns) % columns
    return zlib.crc32(f"{row} {column}".encode()) % shards
