"""The paper's baseline: RootSIFT on a grid at four sizes, as one VLAD of 128 words."""

import time
from collections import defaultdict

import cv2
import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans

from garosu.captures.images import open_picture
from garosu.features.codes import unit_rows
from garosu.features.local import WORKING_SIDE
from garosu.features.sift import BINS, CELLS
from garosu.search.answer import Answer
from garosu.search.protocols import Area

STRIDE_PX = 8
"""The paper's 378,238 points a view are a stride of 2, which is sixteen times the work."""
CELLS_PX = (4, 6, 8, 10)
WORDS = 128
PCA_DIMENSIONS, PCA_VIEWS = 1024, 2048
_FLAT_GRADIENT = 0.5


def dense_root_sift(gray):
    """(N, 128). Flat patches are zero."""
    channels, step, patches = _orientations(gray), STRIDE_PX // 2, []
    for cell in (side // 2 for side in CELLS_PX):
        tent = (1 - np.abs(np.arange(1 - cell, cell, dtype=np.float32)) / cell) / cell
        pooled = cv2.sepFilter2D(channels, -1, tent, tent)[cell // 2 :, cell // 2 :]
        windows = np.lib.stride_tricks.sliding_window_view(pooled, ((CELLS - 1) * cell + 1,) * 2, (0, 1))
        cells = windows[::step, ::step, :, ::cell, ::cell].transpose(0, 1, 3, 4, 2)
        patches.append(cells.reshape(-1, CELLS * CELLS * BINS))
    sift = np.vstack(patches)
    totals = sift.sum(axis=1, keepdims=True)
    sift *= (totals > _FLAT_GRADIENT * CELLS**2) / (totals + np.float32(1e-6))
    return np.sqrt(sift, out=sift)


def _orientations(gray):
    """(H / 2, W / 2, 8): each gradient is shared between its two nearest directions."""
    smooth = cv2.GaussianBlur(gray.astype(np.float32), (0, 0), 1)
    length, angle = cv2.cartToPolar(
        cv2.Sobel(smooth, -1, 1, 0, ksize=1), cv2.Sobel(smooth, -1, 0, 1, ksize=1)
    )
    turn = angle * np.float32(BINS / (2 * np.pi))
    lower = turn.astype(np.uint8)
    upper_share = (turn - lower) * length
    shares = np.zeros((gray.size, BINS), np.float32)
    for bins, share in (lower, length - upper_share), (lower + 1, upper_share):
        shares[np.arange(gray.size), bins.ravel() % BINS] = share.ravel()
    height, width = gray.shape
    return cv2.resize(
        shares.reshape(height, width, BINS), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR
    )


def fit_words(grays):
    sift = np.vstack([dense_root_sift(gray)[::23] for gray in grays])
    return KMeans(WORDS, n_init=1, max_iter=25, random_state=0).fit(sift[sift.any(axis=1)]).cluster_centers_


def vlad_of(gray, words):
    """Each word's residual is normalised, and then the whole."""
    sift = dense_root_sift(gray)
    nearness = sift @ words.T
    nearness -= (words**2).sum(axis=1) / 2
    places = nearness.argmax(axis=1), np.arange(len(sift))
    members = csr_array((sift.any(axis=1).astype(np.float32), places), (WORDS, len(sift)))
    return unit_rows(unit_rows(members @ sift - members.sum(axis=1)[:, None] * words).ravel())


def fit_whitening(vectors):
    """The mean, and a projection. There are fewer views than dimensions, so it goes by their Gram matrix."""
    sample = np.random.default_rng(0).permutation(vectors)[:PCA_VIEWS]
    mean = sample.mean(axis=0)
    sample -= mean
    energies, axes = np.linalg.eigh(sample @ sample.T)
    return mean, sample.T @ (axes / energies)[:, -PCA_DIMENSIONS:]


class DenseVlad:
    """Ranks views for `run_trials`, and names no building."""

    def __init__(self, keys, positions, vectors, words, whitening, right_views):
        self._keys, self._words, self._whitening, self._right_views = keys, words, whitening, right_views
        self._vectors = self._reduced(vectors)
        self._rows = defaultdict(list)
        for row, position in enumerate(positions):
            self._rows[position].append(row)

    def _reduced(self, vectors):
        return unit_rows((vectors - self._whitening[0]) @ self._whitening[1]) if self._whitening else vectors

    def views_of(self, building_id):
        return self._right_views.get(building_id, [])

    def recognize(self, photo, *, position=None, radius_m=60, **_):
        start = time.perf_counter()
        query = self._reduced(vlad_of(open_picture(photo).gray(WORKING_SIDE), self._words))
        described = time.perf_counter()
        places = list(self._rows)
        near = position and Area(position, radius_m).contains(*np.array([(p.lat, p.lon) for p in places]).T)
        scores = np.full(len(self._keys), -np.inf)
        for place in np.array(places)[near] if np.any(near) else places:
            # A panorama's rows are together, and a slice of them copies nothing.
            rows = slice(self._rows[place][0], self._rows[place][-1] + 1)
            scores[rows] = self._vectors[rows] @ query
        views = tuple(self._keys[row] for row in np.argsort(-scores)[:5])
        timings_ms = {"describe": 1e3 * (described - start), "total": 1e3 * (time.perf_counter() - start)}
        return Answer(None, 0.0, (), "geometry", radius_m, timings_ms, views)
