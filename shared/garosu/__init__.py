"""Photograph a building, and Garosu tells you which one it is."""

from garosu.captures.capture import Capture, Pose
from garosu.captures.gather import GatherOptions, gather
from garosu.database import Database, create, import_database, open
from garosu.errors import DatabaseError, GarosuError, InputError, ModelError
from garosu.geo import Position
from garosu.search.answer import Answer, Candidate
from garosu.site.options import SiteOptions
from garosu.site.readers import read_site
from garosu.store.selection import Selection

__all__ = [
    "Answer",
    "Candidate",
    "Capture",
    "Database",
    "DatabaseError",
    "GarosuError",
    "GatherOptions",
    "InputError",
    "ModelError",
    "Pose",
    "Position",
    "Selection",
    "SiteOptions",
    "create",
    "gather",
    "import_database",
    "open",
    "read_site",
]
