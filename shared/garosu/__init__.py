"""Photograph a building, and Garosu tells you which one it is."""

from garosu.captures.capture import Alignment, Capture, Pose
from garosu.captures.gather import GatherOptions, gather
from garosu.database import Database
from garosu.errors import (
    AccessError,
    DatabaseError,
    GarosuError,
    InputError,
    ModelError,
    OverloadedError,
    UnavailableError,
)
from garosu.geo import Position
from garosu.opening import create, import_database, open
from garosu.search.answer import Answer, BuildingInPhoto, CameraPose, Candidate
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site
from garosu.store.jobs import Job
from garosu.store.selection import Selection

__all__ = [
    "AccessError",
    "Alignment",
    "Answer",
    "BuildingInPhoto",
    "CameraPose",
    "Candidate",
    "Capture",
    "Database",
    "DatabaseError",
    "GarosuError",
    "GatherOptions",
    "InputError",
    "Job",
    "ModelError",
    "OverloadedError",
    "Pose",
    "Position",
    "Selection",
    "SiteOptions",
    "UnavailableError",
    "create",
    "gather",
    "import_database",
    "open",
    "read_site",
]
