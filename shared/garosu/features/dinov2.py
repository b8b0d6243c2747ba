"""DINOv2-small on ONNX Runtime."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from garosu.arrays import F32, U8
from garosu.features.codes import unit_rows

PATCH = 14
TRAINED_GRID = 37
PATCHES = 192
"""About this many, in the image's own proportions. Half as many again measured no better."""

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
_TARGET_MEDIAN = 0.45
_STRONGEST_GAMMA = 0.4


@dataclass(frozen=True, slots=True, eq=False)
class Tokens:
    """Unit vectors."""

    patches: F32
    """(rows, columns, 384)"""
    whole: F32
    """(384,): the class token."""


class Dinov2:
    """Threads can share one. Each image runs alone, so that its quantisation depends on no other."""

    def __init__(self, graph: bytes | str) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session: Any = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def tokens(self, rgb: U8) -> Tokens:
        height, width = rgb.shape[:2]
        rows = min(max(round(np.sqrt(PATCHES * height / width)), 1), PATCHES)
        columns = min(max(round(np.sqrt(PATCHES * width / height)), 1), PATCHES)
        small = cv2.resize(rgb, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA)
        found = unit_rows(self.run(_brightened(np.asarray(small, np.uint8))))
        return Tokens(found[1:].reshape(rows, columns, -1), found[0])

    def run(self, image: F32) -> F32:
        """The last layer's (1 + N, 384) tokens of an RGB image in 0..1, whose sides are whole patches."""
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        patches = ((image - _MEAN) / _DEVIATION).reshape(rows, PATCH, columns, PATCH, 3).swapaxes(1, 2)
        feed = {
            "patches": patches.reshape(1, rows * columns, -1),
            "row_mix": _bicubic_mix(rows),
            "column_mix": _bicubic_mix(columns),
        }
        return self._session.run(None, feed)[0][0]


def _bicubic_mix(count: int) -> F32:
    """(count, 37): the share of each trained position in each of ours."""
    identity = np.eye(TRAINED_GRID, dtype=np.float32)
    return np.asarray(cv2.resize(identity, (TRAINED_GRID, count), interpolation=cv2.INTER_CUBIC), np.float32)


def _brightened(rgb: U8) -> F32:
    """In 0..1, with a dark image's median lifted towards mid-grey."""
    median = np.clip(np.median(rgb[::4, ::4].mean(axis=2)) / 255, 0.01, 0.99)
    gamma = np.clip(np.log(_TARGET_MEDIAN) / np.log(median), _STRONGEST_GAMMA, 1)
    return ((np.arange(256) / 255) ** gamma).astype(np.float32)[rgb]
