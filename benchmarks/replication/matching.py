"""The paper's local matching of one shortlist, beside the same searches in faiss."""

import time

import faiss
import numpy as np

from garosu.captures.images import open_picture
from garosu.features.extractor import Extractor
from garosu.features.paper.tables import PaperTables
from garosu.profiles import PROFILES
from garosu.search.two_way import RATIO_PERCENT, QueryTables, two_way_matches

_VARIANTS = ("hc", "mc")


def _rows(codes):
    """Sixteen bytes each, for which faiss has its own routine."""
    return np.ascontiguousarray(codes.T).view(np.uint8)


def _search(query, views, every_view, variant):
    """The two nearest each way. From the views to the query, one call does for them all."""
    return [faiss.knn_hamming(query, view, 2, variant) for view in views], faiss.knn_hamming(
        every_view, query, 2, variant
    )


def _passing(distances, indices):
    found = np.flatnonzero((100 * distances[:, 0] <= RATIO_PERCENT * distances[:, 1]) & (distances[:, 1] > 0))
    return zip(found.tolist(), indices[found, 0].tolist(), strict=True)


def _check_agreement(query, view):
    """Our matches are those that faiss's neighbours give, less any that share a point with one of them."""
    forwards, backwards = _search(_rows(query), [_rows(view)], _rows(view), _VARIANTS[0])
    theirs = {*_passing(*forwards[0]), *((i, j) for j, i in _passing(*backwards))}
    ours = two_way_matches(QueryTables.of(query), view.ravel().view(np.uint8))[0]
    covered = all(i in ours[:, 0] or j in ours[:, 1] for i, j in theirs)
    if not (covered and set(map(tuple, ours.tolist())) <= theirs):
        raise RuntimeError("faiss finds other matches, so the times cannot be compared")


def _ms(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return 1e3 * (time.perf_counter() - start)


def against_faiss(stack, queries):
    """Median ms. Ours is the whole stage, with the ratio test and DISTRAT; faiss's is its searches alone."""
    faiss.omp_set_num_threads(1)
    profile, segment = PROFILES["paper"], stack.parts[0].segment
    extractor, row_of = (
        Extractor(profile, PaperTables.read()),
        {segment.key(r): r for r in range(len(segment))},
    )
    times = []
    for query in queries:
        features = extractor.describe(open_picture(query.image))
        hits = stack.shortlist(features.words, None, profile.paper.shortlist, features.distance_weights)
        codes = [segment.local(row_of[hit.key]).codes for hit in hits]
        for view in codes[:20]:
            _check_agreement(features.local.codes, view)
        views = [_rows(view) for view in codes]
        searched = _rows(features.local.codes), views, np.vstack(views)
        ours = _ms(stack.verify, features.local, [hit.key for hit in hits])
        times.append([ours, *(_ms(_search, *searched, variant) for variant in _VARIANTS)])
    ours, *theirs = np.median(times, axis=0).tolist()
    return {"views": len(views), "ours_ms": ours, "faiss_ms": min(theirs), "faiss": faiss.__version__}
