"""The frozen tables that `garosu train` fits."""

from dataclasses import dataclass
from typing import ClassVar

from garosu.arrays import F32
from garosu.features.descriptor import CENTRES_EACH, LEARNED_SHAPE, VLAD_CENTRES, VOCABULARIES
from garosu.features.paper.tables import PaperTables
from garosu.features.table_file import TableFile
from garosu.profiles import Profile

WORDS_PER_HALF = 128
TOKEN_WIDTH = 384
CLASS_BITS = (LEARNED_SHAPE[0] - VLAD_CENTRES) * TOKEN_WIDTH


@dataclass(frozen=True, slots=True, eq=False)
class Tables(TableFile):
    sift_mean: F32
    sift_projection: F32
    """Shrinks the directions in which two sightings of one point differ."""
    tertiles: F32
    half_words: F32
    """Centres for each half of a projected descriptor. A visual word is a pair of them."""
    token_centres: F32
    token_projection: F32
    class_mean: F32
    class_projection: F32

    SHIPPED: ClassVar = "tables.npz"
    COMMAND: ClassVar = "garosu train"
    SHAPES: ClassVar = {
        "sift_mean": (128,),
        "sift_projection": (128, 128),
        "tertiles": (2, 128),
        "half_words": (2, WORDS_PER_HALF, 64),
        "token_centres": (VOCABULARIES, CENTRES_EACH, TOKEN_WIDTH),
        "token_projection": (TOKEN_WIDTH, TOKEN_WIDTH),
        "class_mean": (TOKEN_WIDTH,),
        "class_projection": (TOKEN_WIDTH, CLASS_BITS),
    }


def tables_for(profile: Profile) -> type[TableFile]:
    """`default` and `fast` share theirs."""
    return PaperTables if profile.paper else Tables


def tables_after(old: Profile, tables: bytes, new: Profile) -> bytes:
    """A change of profile keeps the tables if it can use them, and otherwise takes the shipped ones."""
    return tables if tables_for(old) is tables_for(new) else tables_for(new).read()
