"""Tables 1 to 3 and Figures 12 to 14: the variants, on the small district."""

import pickle
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import harness
import numpy as np

from garosu.atomic import write_whole
from garosu.captures.images import open_picture
from garosu.captures.panorama import resolve_pose
from garosu.captures.views import cut_views
from garosu.evaluation.trials import run_trials
from garosu.evaluation.variants import NO_BUILDING, VariantDatabase, extract_views, right_views
from garosu.profiles import PaperOptions
from garosu.search.protocols import Area
from garosu.search.segment import Key
from replication import dense_vlad, districts, results
from replication.districts import FULL, SMALL


@dataclass(frozen=True)
class Variant:
    name: str
    options: PaperOptions | None
    """None is Dense VLAD."""
    radius_m: float | None = 60
    pca: bool = False


_PS = PaperOptions(selection="peak_and_scale")
RADII_M = (60, 100, 150, 200, None)
SHORTLISTED, LINEAR = (
    [Variant(f"{name}, R {r}", replace(_PS, tau=None, shortlist=length), r) for r in RADII_M]
    for name, length in (("shortlist", 1500), ("linear", None))
)
PS, PER_BUILDING = Variant("PS", _PS), Variant("B-ID per building", PaperOptions())
BY_TAU = [SHORTLISTED[0], *(Variant(f"tau {tau}", replace(_PS, tau=tau)) for tau in (0.15, 0.2)), PS]
BY_SELECTION = [
    Variant("All", PaperOptions(selection="all")),
    PS,
    Variant("B-ID, N = 1", PaperOptions(selection="on_buildings", mask_reach_px=1)),
    Variant("B-ID, N = 30", PaperOptions(selection="on_buildings")),
    PER_BUILDING,
    Variant("B-ID per building++", PaperOptions(plus_plus=True)),
    Variant("Dense VLAD", None),
    Variant("Dense VLAD+PCA", None, pca=True),
]
VARIANTS = list(dict.fromkeys([*BY_TAU, *SHORTLISTED, *BY_SELECTION, *LINEAR]))


@cache
def _views():
    wanted = [variant.options for variant in VARIANTS if variant.options]
    each = districts.for_each_small_panorama("views", lambda *where: extract_views(*where, wanted))
    return [view for views in each for view in views]


@lru_cache(maxsize=1)
def database_of(options):
    return VariantDatabase(_views(), options)


def _kept_views(capture, buildings):
    picture = open_picture(capture.image)
    return cut_views(picture, resolve_pose(capture, picture), buildings).views


def _fitted_once(name, fit):
    if not (path := harness.database_path("paper", f"{SMALL}-{name}.pickle")).exists():
        write_whole(path, pickle.dumps(fit()))
    return pickle.loads(path.read_bytes())


@cache
def _dense_vectors():
    """Its words are fitted on the database's own views."""

    def fit():
        buildings, panoramas = districts.buildings_of(SMALL), districts.panoramas_of(SMALL)[::15]
        return dense_vlad.fit_words(v.gray for each in panoramas for v in _kept_views(each, buildings)[::4])

    def extract(capture, buildings):
        return [
            (
                Key(NO_BUILDING, capture.id, view.index),
                capture.position,
                dense_vlad.vlad_of(view.gray, words).astype(np.float16),
            )
            for view in _kept_views(capture, buildings)
        ]

    words = _fitted_once("vlad-words", fit)
    rows = [row for rows in districts.for_each_small_panorama("vlad", extract) for row in rows]
    keys, positions, vectors = zip(*rows, strict=True)
    return keys, positions, np.array(vectors, np.float32), words


def trials_of(variant, queries):
    if variant.options:
        database = database_of(variant.options)
    else:
        keys, positions, vectors, words = _dense_vectors()
        whitening = variant.pca and _fitted_once("vlad-pca", lambda: dense_vlad.fit_whitening(vectors))
        database = dense_vlad.DenseVlad(keys, positions, vectors, words, whitening, right_views(_views()))
    return run_trials(database, queries, variant.radius_m is not None, variant.radius_m or 1)


def _sizes(variant):
    if not variant.options:
        return {"keypoints": len(dense_vlad.dense_root_sift(np.zeros((640, 640), np.uint8)))}
    database = database_of(variant.options)
    return {
        "descriptors": len(database.stack),
        "removed": 1 - database.kept_views / len(_views()),
        "keypoints": float(database.stack.parts[0].segment.columns["point_counts"].mean()),
    }


def _views_in_squares(name):
    """For each R, the mean over the queries, before any view is removed."""
    places = np.array([(each.position.lat, each.position.lon) for each in districts.panoramas_of(name)]).T
    fixes = [query.position for query in districts.queries_of(name)]
    near = [
        np.mean([Area(fix, r).contains(*places).sum() for fix in fixes]) if r else places.shape[1]
        for r in RADII_M
    ]
    return [36 * float(count) for count in near]


def measure_accuracy():
    for variant in VARIANTS:
        if results.is_missing(variant.name):
            trials = trials_of(variant, districts.queries_of(SMALL))
            results.write("accuracy", variant.name, results.summary(trials) | _sizes(variant))
    for name in SMALL, FULL:
        if results.is_missing(f"squares, {name}"):
            results.write("accuracy", f"squares, {name}", _views_in_squares(name))
