"""Describes query photos and reference views under one profile and one set of tables."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from garosu.arrays import F32, U8, Bools
from garosu.captures.images import Picture
from garosu.features.coder import Coder
from garosu.features.confusing import facade_map, facade_tokens
from garosu.features.descriptor import (
    COVERAGE_SIDE,
    DEPTH_UNITS_PER_M,
    FRONTAL_VIEW,
    PATCHES_SHAPE,
    POINT_UNITS_PER_PX,
    Descriptor,
    Features,
    LearnedCodes,
    Warp,
)
from garosu.features.dinov2 import Tokens
from garosu.features.learned import close_up, crop_to_facade, learned_codes
from garosu.features.local import WORKING_SIDE
from garosu.features.looks import Look, frontal_look, looks_at
from garosu.features.model_files import Models
from garosu.features.paper.coder import PaperCoder
from garosu.features.paper.tables import PaperTables
from garosu.features.tables import Tables
from garosu.features.vanishing import find_facade
from garosu.profiles import Profile

EXTRACTOR_VERSION, PAPER_EXTRACTOR_VERSION = 2, 1
"""Raise one whenever the same image comes to give other codes. Golden-image tests hold them."""
COLOUR_SIDE = WORKING_SIDE // 2
_QUERY_COLOUR_SIDE = WORKING_SIDE * 3 // 4
"""Half of it, which is the least that is kept, still fills the model's grid."""
FEWEST_KEYPOINTS = 4
# Of about 192, for each building. More measured no better.
_QUERY_PATCHES, _VIEW_PATCHES = 80, 128

Masks = Mapping[str, Bools | None]
"""By building. None stands for the whole view."""


def fingerprint(profile: Profile, tables: bytes) -> str:
    """Descriptors can be compared only if this is the same for both."""
    version = PAPER_EXTRACTOR_VERSION if profile.paper else EXTRACTOR_VERSION
    return hashlib.sha256(f"{version} {profile.name} ".encode() + tables).hexdigest()[:16]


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
        self._models = Models(model_folder) if profile.learned else None

    def describe(self, photo: Picture) -> Features:
        return self._looks(photo, 0, 1)[0]

    def look_again(self, photo: Picture) -> list[Features]:
        return self._looks(photo, 1, self.profile.looks)

    def describe_look(self, photo: Picture, look: Look) -> Features:
        return self._through(look, photo.gray(WORKING_SIDE))

    def describe_learned(self, photo: Picture) -> LearnedCodes:
        assert self._models
        rgb, facade = photo.rgb(_QUERY_COLOUR_SIDE), find_facade(photo.gray(WORKING_SIDE))
        subject = crop_to_facade(rgb, facade) if facade else rgb
        tokens = facade_tokens(self._models.for_queries(), subject, _QUERY_PATCHES)
        return learned_codes(tokens, self._tables)

    def describe_photo(self, photo: Picture, masks: Masks) -> list[Descriptor]:
        """Panoramas see a building from many places. A lone photo has to stand for them all."""
        gray, rgb = photo.gray(WORKING_SIDE), photo.rgb(WORKING_SIDE) if self._models else None
        tokens = self._tokens(rgb, masks)
        weights = facade_map(tokens, gray.shape) if tokens else None
        descriptors = self._descriptors(0, gray, masks, tokens, weights)
        is_unmasked = all(mask is None for mask in masks.values())
        if descriptors and is_unmasked and self.profile.looks > 1 and (look := frontal_look(gray)):
            # The model copes with a change of angle by itself, and less well with one of distance.
            closer = None if rgb is None else self._tokens(close_up(rgb), masks)
            weights = None if weights is None else look.of(weights)
            descriptors += self._descriptors(FRONTAL_VIEW, look.of(gray), masks, closer, weights)
        return descriptors

    def describe_view(
        self, index: int, gray: U8, rgb: U8 | None, masks: Masks, depth_m: Callable[[F32], F32] | None = None
    ) -> list[Descriptor]:
        """One descriptor for each building with keypoints."""
        tokens = self._tokens(rgb, masks)
        weights = facade_map(tokens, gray.shape) if tokens else None
        return self._descriptors(index, gray, masks, tokens, weights, depth_m)

    def _tokens(self, rgb: U8 | None, masks: Masks) -> Tokens | None:
        if self._models is None or rgb is None:
            return None
        given = [mask for mask in masks.values() if mask is not None]
        anywhere = np.logical_or.reduce(given) if given else None
        return facade_tokens(self._models.for_references(), rgb, _VIEW_PATCHES * len(masks), anywhere)

    def _descriptors(
        self,
        index: int,
        gray: U8,
        masks: Masks,
        tokens: Tokens | None,
        weights: F32 | None,
        depth_m: Callable[[F32], F32] | None = None,
    ) -> list[Descriptor]:
        coder = self._coder
        features_under = coder.view(gray, weights) if isinstance(coder, Coder) else coder.view(gray)
        descriptors = []
        for building_id, mask in masks.items():
            features = features_under(mask)
            if len(features.local.points) >= FEWEST_KEYPOINTS:
                learned = learned_codes(tokens, self._tables, mask) if tokens else None
                descriptors.append(descriptor_of(building_id, index, features, mask, depth_m, learned))
        return descriptors

    def _looks(self, photo: Picture, start: int, stop: int) -> list[Features]:
        gray = photo.gray(WORKING_SIDE)
        looks = looks_at(gray, stop) if self.profile.looks > 1 else [None]
        return [self._through(look, gray) for look in looks[start:]]

    def _through(self, look: Look | None, gray: U8) -> Features:
        if look is None:
            return self._coder.query(gray)
        warp = Warp(look.photo_from_look, (gray.shape[1], gray.shape[0]))
        return replace(self._coder.query(look.of(gray)), warp=warp)


def descriptor_of(
    building_id: str,
    view: int,
    features: Features,
    mask: Bools | None,
    depth_m: Callable[[F32], F32] | None = None,
    learned: LearnedCodes | None = None,
) -> Descriptor:
    pixels = features.local.points[:, :2].astype(np.float32) / np.float32(POINT_UNITS_PER_PX)
    depths_m = np.nan_to_num(depth_m(pixels)) if depth_m else np.zeros(len(pixels))
    depths = np.rint(depths_m * DEPTH_UNITS_PER_M).astype(np.uint16)
    pooled, patches = (learned.pooled, np.resize(learned.patches, PATCHES_SHAPE)) if learned else (None, None)
    local, words = features.local, features.words
    return Descriptor(building_id, view, local, words, _coverage(mask), depths, pooled, patches)


def _coverage(mask: Bools | None) -> U8:
    shares = np.ones((1, 1), np.float32) if mask is None else mask.astype(np.float32)
    grid = cv2.resize(shares, (COVERAGE_SIDE, COVERAGE_SIDE), interpolation=cv2.INTER_AREA)
    return np.packbits(grid >= grid.max() / 2, axis=1)
