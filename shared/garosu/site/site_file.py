"""What was read from a file of buildings."""

from dataclasses import dataclass

from garosu.site.building import Building


@dataclass(frozen=True, slots=True)
class SiteFile:
    name: str
    buildings: list[Building]
    crs: str
    """The one that the file was read in."""
    defaulted_heights: int
    """Buildings that took the default height, in whole or in part."""
    derived_ids: int
    """Buildings whose id was made from their position."""
    hiding_nothing: int
    """Canopies and underground buildings, which have no vertices or triangles."""
    skipped: list[str]
    """Each names a feature, and says why it was left out."""
