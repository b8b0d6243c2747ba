"""A photo that is decoded once, however many stages of the cascade look at it."""

from dataclasses import dataclass, field

from PIL import Image

from garosu.captures.images import Mode, Picture, reduced


@dataclass(frozen=True)
class QueryPicture(Picture):
    """Not for references: the pixels of a large file differ by rounding from those of a `Picture`."""

    _working_side: int
    _kept: dict[tuple[Mode, int], Image.Image] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, photo: Picture, working_side: int) -> "QueryPicture":
        """What it keeps is under twice `working_side` long."""
        return cls(photo.name, photo.data, photo.size, photo.format, photo._turn, working_side)

    def _decoded(self, mode: Mode, longest_side: int) -> Image.Image:
        # Only a JPEG is quicker to decode without its colour, or at a smaller size.
        key: tuple[Mode, int] = (
            (mode, longest_side) if self.format == "JPEG" else ("RGB", max(longest_side, self._working_side))
        )
        if key not in self._kept:
            self._kept[key] = super()._decoded(*key)
        return reduced(self._kept[key], mode, longest_side)
