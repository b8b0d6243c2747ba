"""Choosing one level of detail from a city model that holds several."""

from collections.abc import Mapping, Sequence

from garosu.site.readers.contents import BadFeature, Face, Feature

Levels = Mapping[float, list[Face]]
"""The faces of a building, or of a part, at each level of detail."""


def finest(
    label: str, building_id: str | None, fields: dict[str, str], own: Levels, parts: Sequence[Levels]
) -> Feature:
    """Each part at its highest level, and the building's own faces unless the parts are finer."""
    chosen = [best for levels in parts if (best := _highest(levels))]
    if (best := _highest(own)) and all(best[0] >= level for level, _ in chosen):
        chosen.append(best)
    if not chosen:
        raise BadFeature("has no surfaces")
    is_plan = all(level < 1 for level, _ in chosen)
    faces = [face for level, faces in chosen if is_plan or level >= 1 for face in faces]
    return Feature(label, fields, building_id, faces=faces, is_plan=is_plan)


def _highest(levels: Levels) -> tuple[float, list[Face]] | None:
    return max((item for item in levels.items() if item[1]), key=lambda item: item[0], default=None)
