"""Fits the paper's tables. Its matching pairs are each photo and a warped, relit copy."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from garosu.arrays import F32, F64, I64, U64
from garosu.captures.images import open_picture
from garosu.errors import InputError
from garosu.features.descriptor import WordCodes
from garosu.features.keypoints import PEAK, SIGMA, X, Y
from garosu.features.local import WORKING_SIDE
from garosu.features.paper import elements
from garosu.features.paper.blobs import LogBlobs, nearest_step, rank_keypoints
from garosu.features.paper.coder import KEYPOINTS
from garosu.features.paper.fisher import fisher_codes
from garosu.features.paper.tables import FISHER_DIMENSIONS, GAUSSIANS, RELEVANCE_STEPS, PaperTables
from garosu.parallel import Progress, no_progress
from garosu.search.two_way import QueryTables, two_way_matches
from garosu.training.fitting import principal_axes
from garosu.training.pairs import same_points, seen_again
from garosu.training.sampling import train_with

_MOST_FOR_MIXTURE = 120_000


@dataclass(frozen=True, slots=True)
class _Sighting:
    keypoints: F32
    sift: np.ndarray
    """RootSIFT, in half precision: there are a thousand to a photo."""

    def codes(self, thresholds: F32) -> U64:
        transformed = elements.transform(self.sift.astype(np.float32))
        return elements.codes_of(elements.quantise(transformed, thresholds, elements.ELEMENTS))

    def selected(self, peak_relevance: F32, scale_relevance: F32) -> F32:
        best = rank_keypoints(self.keypoints, peak_relevance, scale_relevance)[:KEYPOINTS]
        return self.sift[best].astype(np.float32)


@dataclass(frozen=True, slots=True)
class _Pair:
    first: _Sighting
    second: _Sighting
    partners: I64
    """For each of the first's keypoints, the one in the second that is the same point, or -1."""

    @property
    def pairs(self) -> int:
        return int((self.partners >= 0).sum())


def train(
    folders: Sequence[Path | str], seed: int = 0, on_progress: Progress = no_progress
) -> tuple[PaperTables, list[InputError]]:
    """The tables, and the photos that could not be read."""
    return train_with(_sample, _fit, folders, seed, on_progress)


def _sample(path: Path, rng: np.random.Generator) -> _Pair:
    gray = open_picture(path).gray(WORKING_SIDE)
    again, homography = seen_again(gray, rng)
    first, second = (
        _Sighting(blobs.keypoints, blobs.root_sift(np.arange(len(blobs.keypoints))).astype(np.float16))
        for blobs in (LogBlobs(gray), LogBlobs(again))
    )
    here, there = same_points(
        first.keypoints[:, [X, Y, SIGMA]], second.keypoints[:, [X, Y, SIGMA]], homography
    )
    partners = np.full(len(first.keypoints), -1)
    partners[here] = there
    return _Pair(first, second, partners)


def _fit(samples: Sequence[_Pair], rng: np.random.Generator) -> PaperTables:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    pairs = [pair for pair in samples if pair.pairs]
    some = np.vstack([pair.first.sift[::8] for pair in pairs]).astype(np.float32)
    thresholds = np.quantile(elements.transform(some), [1 / 3, 2 / 3], axis=0).astype(np.float32)
    keypoints = np.vstack([pair.first.keypoints for pair in pairs])
    is_correct = np.concatenate([_correctly_matched(pair, thresholds) for pair in pairs])
    relevance = [_probabilities(np.abs(keypoints[:, column]), is_correct) for column in (PEAK, SIGMA)]

    selected = [pair.first.selected(*relevance) for pair in pairs]
    sift = rng.permutation(np.vstack(selected))[:_MOST_FOR_MIXTURE]
    mean, axes = sift.mean(axis=0), principal_axes(sift)[1][:, ::-1][:, :FISHER_DIMENSIONS].astype(np.float32)
    mixture = GaussianMixture(
        GAUSSIANS, covariance_type="diag", reg_covar=1e-5, max_iter=40, random_state=int(rng.integers(2**31))
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit((sift - mean) @ axes)
    gaussians = (np.maximum(mixture.weights_, 1e-4), mixture.means_, np.sqrt(mixture.covariances_))
    priors, means, deviations = (values.astype(np.float32) for values in gaussians)
    unweighted = np.ones(PaperTables.SHAPES["distance_weights"], np.float32)
    tables = PaperTables(
        relevance[0], relevance[1], thresholds, mean, axes, priors, means, deviations, unweighted
    )

    firsts = [fisher_codes(descriptors, tables) for descriptors in selected]
    seconds = [fisher_codes(pair.second.selected(*relevance), tables) for pair in pairs]
    matching, other = _distance_counts(firsts, seconds), _distance_counts(firsts, seconds[1:] + seconds[:1])
    # The extra count settles distances too small to have been seen.
    weights = np.minimum.accumulate((matching + 1) / (matching + other + 1), axis=1)
    return replace(tables, distance_weights=weights.astype(np.float32))


def _correctly_matched(pair: _Pair, thresholds: F32) -> np.ndarray:
    """Which of the first's keypoints the paper's own matching pairs with their partners."""
    query, reference = QueryTables.of(pair.first.codes(thresholds)), pair.second.codes(thresholds)
    here, there = two_way_matches(query, reference.ravel().view(np.uint8))[0].T
    is_correct = np.zeros(len(pair.partners), bool)
    is_correct[here] = pair.partners[here] == there
    return is_correct


def _probabilities(values: F32, is_correct: np.ndarray) -> F32:
    """Equation 5, at steps of equal ratio: most keypoints are weak and small, and the others matter."""
    least, most = np.quantile(values, [0.02, 0.995])
    steps = np.geomspace(least, most, RELEVANCE_STEPS, dtype=np.float32)
    places = nearest_step(values, steps)
    correct, tried = (np.bincount(places, w, RELEVANCE_STEPS) for w in (is_correct, np.ones(len(places))))
    return np.array([steps, (correct + is_correct.mean()) / (tried + 1)], np.float32)


def _distance_counts(firsts: Sequence[WordCodes], seconds: Sequence[WordCodes]) -> F64:
    """(2, 33): how often a Gaussian kept in both differs by each distance, in its means and its variances."""
    distances = []
    for first, second in zip(firsts, seconds, strict=True):
        _, here, there = np.intersect1d(first.words, second.words, return_indices=True)
        distances.append(np.bitwise_count((first.residuals[here] ^ second.residuals[there]).view(np.uint32)))
    return np.array([np.bincount(h, minlength=FISHER_DIMENSIONS + 1) for h in np.vstack(distances).T], float)
