"""The sets of choices that a database can be made with."""

from dataclasses import dataclass

from garosu.errors import InputError


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    learned: bool
    """When geometry is unsure: run DINOv2, or else look again at warped copies of the photo."""
    verified: int
    """Views of the shortlist that are verified once the first few have left doubt."""


PROFILES = {
    "default": Profile("default", learned=True, verified=16),
    "fast": Profile("fast", learned=False, verified=40),
}


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        raise InputError(f"profile {name}", f"is unknown; choose {' or '.join(PROFILES)}")
    return PROFILES[name]
