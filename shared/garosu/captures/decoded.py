"""A picture that is looked at many times."""

from dataclasses import dataclass, field, fields

from garosu.arrays import U8
from garosu.captures.images import Picture


@dataclass(frozen=True)
class DecodedOnce(Picture):
    """Keeps what `pixels` decodes: a progressive JPEG takes as long to decode small as large."""

    _kept: dict[tuple[int, bool], U8] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, picture: Picture) -> "DecodedOnce":
        if isinstance(picture, DecodedOnce):
            return picture
        return cls(*(getattr(picture, part.name) for part in fields(Picture)))

    @property
    def is_decoded(self) -> bool:
        return bool(self._kept)

    def pixels(self, longest_side: int, colour: bool) -> U8:
        if (key := (longest_side, colour)) not in self._kept:
            self._kept[key] = self.rgb(longest_side) if colour else self.gray(longest_side)
        return self._kept[key]
