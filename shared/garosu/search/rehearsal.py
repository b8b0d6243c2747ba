"""Random input for the kernels, so that no user's query waits for them to load or compile."""

import io

import numpy as np
from PIL import Image

from garosu.captures.images import Picture, open_picture
from garosu.features.descriptor import (
    LEARNED_SHAPE,
    OWN,
    PAPER,
    PATCHES_SHAPE,
    Descriptor,
    LearnedCodes,
    LocalCodes,
    WordCodes,
)
from garosu.features.paper.tables import PaperTables
from garosu.geo import Position
from garosu.profiles import Profile
from garosu.search.outline import photo_from_view
from garosu.search.pooling import Standing
from garosu.search.scene import read_scene
from garosu.search.segment import Codes, Key, Row, segment_in_memory
from garosu.search.shapes import NO_MASK, Shapes
from garosu.search.stack import Part, Stack
from garosu.search.verification import Verification

_KEYPOINTS = 64
_ANYWHERE = Position(1, 1)


def noise_photo() -> Picture:
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(256, size=(48, 64), dtype=np.uint8)).save(file, "JPEG")
    return open_picture(file.getvalue())


def rehearse(profile: Profile, codes: Codes) -> None:
    layout, random = PAPER if profile.paper else OWN, np.random.default_rng(0)

    def bits(*shape: int) -> np.ndarray:
        return random.integers(2**64, size=shape, dtype=np.uint64)

    points = random.integers(1, 20_000, (_KEYPOINTS, layout.point_fields), np.uint16)
    local = LocalCodes((640, 640), points, bits(layout.code_words, _KEYPOINTS))
    words = WordCodes(np.arange(_KEYPOINTS, dtype=np.uint16), bits(_KEYPOINTS, layout.residual_words))
    learned = bits(*LEARNED_SHAPE)
    depths, patches = np.ones(_KEYPOINTS, np.uint16), bits(*PATCHES_SHAPE)
    rows = [
        Row(id_, 1, _ANYWHERE, Descriptor("", 0, local, words, NO_MASK, own_depths, learned, patches))
        for id_, own_depths in (("panorama", depths), ("photo", 0 * depths))
    ]
    stack = Stack([Part.whole(segment_in_memory(rows))])
    if codes == "local":
        stack.verify(local, list(stack.keys_of("")))
    else:
        weights = np.ones(PaperTables.SHAPES["distance_weights"], np.float32) if profile.paper else None
        stack.shortlist(words, None, 1, weights)
        stack.shortlist_learned(learned, None, 1)
        query = LearnedCodes(learned, patches, np.ones(len(patches), np.float32))
        stack.similarities(query, list(stack.keys_of("")))


def rehearse_scene() -> None:
    """A photo that is a panorama's own view."""
    inliers = np.tile(np.random.default_rng(0).random((_KEYPOINTS, 2), np.float32) * 640, 2)
    shapes = Shapes(_ANYWHERE, [""], [4], np.ones((4, 3), np.float32))
    found = Verification(_KEYPOINTS, inliers, _KEYPOINTS, shapes, np.full(_KEYPOINTS, 10, np.float32))
    photo_from_view(inliers)
    read_scene("", [Standing(Key("", "", 0), found, 0, 0)], noise_photo(), (640, 640))
