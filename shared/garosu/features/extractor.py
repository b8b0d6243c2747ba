"""Describes query photos and reference views under one profile and one set of tables."""

import hashlib
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np

from garosu.arrays import F32, U8, U64, Bools
from garosu.captures.images import Picture
from garosu.errors import ModelError
from garosu.features.coder import Coder
from garosu.features.descriptor import (
    COVERAGE_SIDE,
    DEPTH_UNITS_PER_M,
    POINT_UNITS_PER_PX,
    Descriptor,
    Features,
)
from garosu.features.dinov2 import Dinov2
from garosu.features.learned import close_up, learned_code
from garosu.features.local import WORKING_SIDE
from garosu.features.looks import other_looks
from garosu.features.model_files import graph_path
from garosu.features.paper.coder import PaperCoder
from garosu.features.paper.tables import PaperTables
from garosu.features.tables import Tables
from garosu.profiles import Profile

EXTRACTOR_VERSION = 1
"""Raise it whenever the same image comes to give other codes. A golden-image test holds it."""
COLOUR_SIDE = WORKING_SIDE // 2
FEWEST_KEYPOINTS = 4


def fingerprint(profile: Profile, tables: bytes) -> str:
    """Descriptors can be compared only if this is the same for both."""
    return hashlib.sha256(f"{EXTRACTOR_VERSION} {profile.name} ".encode() + tables).hexdigest()[:16]


class Extractor:
    """Threads can share one."""

    def __init__(self, profile: Profile, tables: bytes, model_folder: Path | str | None = None) -> None:
        self.profile = profile
        self.fingerprint = fingerprint(profile, tables)
        self._coder: Coder | PaperCoder
        if profile.paper:
            self._coder = PaperCoder(profile.paper, PaperTables.from_bytes(tables))
        else:
            self._tables = Tables.from_bytes(tables)
            self._coder = Coder(self._tables)
        # A missing model fails here, not at the first hard query. Loading it can wait until then.
        self._graph = graph_path(model_folder) if profile.learned else None
        self._loaded: Dinov2 | None = None
        self._loading = threading.Lock()

    def describe(self, photo: Picture) -> Features:
        return self._coder.query(photo.gray(WORKING_SIDE))

    def look_again(self, photo: Picture) -> list[Features]:
        return [self._coder.query(look) for look in other_looks(photo.gray(WORKING_SIDE))]

    def describe_learned(self, photo: Picture) -> U64:
        return learned_code(self._model().tokens(photo.rgb(COLOUR_SIDE)), self._tables)

    def describe_view(
        self,
        index: int,
        gray: U8,
        rgb: U8 | None,
        masks: Mapping[str, Bools | None],
        depth_m: Callable[[F32], F32] | None = None,
    ) -> list[Descriptor]:
        """One descriptor for each building with keypoints. A mask of None stands for the whole view."""
        features_under = self._coder.view(gray)
        tokens = None if rgb is None else self._model().tokens(rgb)
        # Panoramas see a building from many distances. A lone photo has to stand for them all.
        is_photo = all(mask is None for mask in masks.values())
        closer = self._model().tokens(close_up(rgb)) if rgb is not None and is_photo else None
        descriptors = []
        for building_id, mask in masks.items():
            features = features_under(mask)
            if len(features.local.points) >= FEWEST_KEYPOINTS:
                learned = learned_code(tokens, self._tables, mask, closer) if tokens else None
                descriptors.append(descriptor_of(building_id, index, features, mask, depth_m, learned))
        return descriptors

    def _model(self) -> Dinov2:
        with self._loading:
            if self._loaded is None:
                try:
                    self._loaded = Dinov2(str(self._graph))
                except Exception as error:  # ONNX Runtime's errors share no base
                    raise ModelError(
                        f"{self._graph} cannot be loaded; delete it to have it rebuilt"
                    ) from error
            return self._loaded


def descriptor_of(
    building_id: str,
    view: int,
    features: Features,
    mask: Bools | None,
    depth_m: Callable[[F32], F32] | None = None,
    learned: U64 | None = None,
) -> Descriptor:
    pixels = features.local.points[:, :2].astype(np.float32) / np.float32(POINT_UNITS_PER_PX)
    depths_m = np.nan_to_num(depth_m(pixels)) if depth_m else np.zeros(len(pixels))
    depths = np.rint(depths_m * DEPTH_UNITS_PER_M).astype(np.uint16)
    return Descriptor(building_id, view, features.local, features.words, _coverage(mask), depths, learned)


def _coverage(mask: Bools | None) -> U8:
    shares = np.ones((1, 1), np.float32) if mask is None else mask.astype(np.float32)
    grid = cv2.resize(shares, (COVERAGE_SIDE, COVERAGE_SIDE), interpolation=cv2.INTER_AREA)
    return np.packbits(grid >= grid.max() / 2, axis=1)
