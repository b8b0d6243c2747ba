"""Which stored views answer, now that some buildings are removed."""

from collections.abc import Collection, Mapping

import numpy as np

from garosu.search.stack import Locator, Part, Stack


def visible_stack(
    stored: Collection[Part],
    hides_before: Mapping[str, int],
    removed_by_operator: Collection[str],
    locator: Locator | None = None,
) -> Stack:
    """An operator's building that is left with no views keeps its old ones as decoys."""
    shown = [_without_removed(part, hides_before) for part in stored]
    with_views = {id_ for part in shown for id_ in _among(part, removed_by_operator) if _is_shown(part, id_)}
    decoy_ids = set(removed_by_operator) - with_views
    for number, part in enumerate(stored):
        if rows := [row for id_ in _among(part, decoy_ids) for row in part.segment.rows_by_building[id_]]:
            decoys = np.zeros(len(part.alive), bool)
            decoys[rows] = part.alive[rows]
            shown[number] = Part(part.segment, shown[number].alive, decoys)
    return Stack(shown, locator)


def _among(part: Part, building_ids: Collection[str]) -> list[str]:
    # With nothing removed, a segment need not be indexed by building yet.
    if not building_ids:
        return []
    fewer, more = sorted((building_ids, part.segment.rows_by_building), key=len)
    return [id_ for id_ in fewer if id_ in more]


def _is_shown(part: Part, building_id: str) -> bool:
    return bool(part.alive[part.segment.rows_by_building[building_id]].any())


def _without_removed(part: Part, hides_before: Mapping[str, int]) -> Part:
    if not (removed := _among(part, hides_before)):
        return part
    alive = part.alive.copy()
    for building_id in removed:
        rows = part.segment.rows_by_building[building_id]
        alive[rows] &= part.segment.columns["revisions"][rows] > hides_before[building_id]
    return Part(part.segment, alive)
