"""Fits every table from a folder of photos of buildings. Labels are not needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from garosu.arrays import F32, F64
from garosu.captures.images import open_picture
from garosu.errors import InputError
from garosu.features.codes import project
from garosu.features.descriptor import CENTRES_EACH, VOCABULARIES
from garosu.features.dinov2 import Dinov2
from garosu.features.extractor import COLOUR_SIDE
from garosu.features.learned import nearest_centres
from garosu.features.local import WORKING_SIDE, Blobs
from garosu.features.model_files import graph_path
from garosu.features.tables import CLASS_BITS, TOKEN_WIDTH, WORDS_PER_HALF, Tables
from garosu.parallel import Progress, no_progress
from garosu.training.pairs import same_points, seen_again
from garosu.training.sampling import train_with

# Full whitening (0.5) would blow up directions that hold only quantisation noise.
_TOKEN_WHITENING = 0.35


@dataclass(frozen=True, slots=True)
class _Sample:
    sift: F32
    differences: F32
    """Between two sightings of a point."""
    patches: F32
    whole: F32

    @property
    def pairs(self) -> int:
        return len(self.differences)


def train(
    folders: Sequence[Path | str],
    seed: int = 0,
    model_folder: Path | str | None = None,
    on_progress: Progress = no_progress,
) -> tuple[Tables, list[InputError]]:
    """The tables of `default` and `fast`, and the photos that could not be read."""
    model = Dinov2(str(graph_path(model_folder)))
    return train_with(lambda path, rng: _sample(path, model, rng), _fit, folders, seed, on_progress)


def _sample(path: Path, model: Dinov2, rng: np.random.Generator) -> _Sample:
    photo = open_picture(path)
    gray = photo.gray(WORKING_SIDE)
    again, homography = seen_again(gray, rng)
    (points, sift), (points_again, sift_again) = Blobs(gray).select(), Blobs(again).select()
    here, there = same_points(points, points_again, homography)
    tokens = model.tokens(photo.rgb(COLOUR_SIDE))
    differences = sift[here] - sift_again[there]
    return _Sample(sift[::2].copy(), differences, tokens.patches[::2].copy(), tokens.whole.copy())


def _fit(samples: Sequence[_Sample], rng: np.random.Generator) -> Tables:
    sift = np.vstack([sample.sift for sample in samples])
    sift_mean = sift.mean(axis=0)
    sift_projection = _sift_projection(sift, np.vstack([sample.differences for sample in samples]), rng)
    projected = project(sift, sift_mean, sift_projection)

    patches = np.vstack([sample.patches for sample in samples])
    centres = np.stack([_centres(patches, CENTRES_EACH, rng) for _ in range(VOCABULARIES)])
    variances, axes = principal_axes(patches - centres[0, nearest_centres(patches, centres[0])])
    whitening = axes * (variances / variances.mean() + 0.1) ** -_TOKEN_WHITENING
    return Tables(
        sift_mean,
        sift_projection,
        tertiles=np.quantile(projected, [1 / 3, 2 / 3], axis=0).astype(np.float32),
        half_words=np.stack([_centres(half, WORDS_PER_HALF, rng) for half in np.hsplit(projected, 2)]),
        token_centres=centres,
        token_projection=(whitening @ _rotation(TOKEN_WIDTH, rng)).astype(np.float32),
        class_mean=np.mean([sample.whole for sample in samples], axis=0),
        class_projection=rng.choice(np.array([-1, 1], np.float32), (TOKEN_WIDTH, CLASS_BITS)),
    )


def _sift_projection(sift: F32, differences: F32, rng: np.random.Generator) -> F32:
    noise, axes = principal_axes(differences)
    whitening = axes / np.sqrt(noise / noise.mean() + 1e-6)
    _, axes = principal_axes(sift @ whitening)
    # Dealing the axes out makes two equal, uncorrelated halves. Turning each evens out its elements.
    halves = [whitening @ axes[:, start::2] @ _rotation(len(axes) // 2, rng) for start in (0, 1)]
    return np.hstack(halves).astype(np.float32)


def principal_axes(vectors: np.ndarray) -> tuple[F64, F64]:
    variances, axes = np.linalg.eigh(np.cov(vectors, rowvar=False))
    # An eigenvector's sign is the solver's choice.
    return variances.clip(0), axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])


def _rotation(size: int, rng: np.random.Generator) -> F64:
    return np.linalg.qr(rng.normal(size=(size, size)))[0]


def _centres(vectors: F32, count: int, rng: np.random.Generator) -> F32:
    from sklearn.cluster import KMeans

    clusters = KMeans(count, n_init=1, max_iter=30, random_state=int(rng.integers(2**31)))
    return clusters.fit(vectors).cluster_centers_.astype(np.float32)
