"""How well facade is told from confusing regions, on street photos that the head was not fitted on.

With --fit it first fits the shipped head again, on `training/facades` and their masks.
"""

import sys
from importlib import resources

import harness
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from garosu.captures.gather import read_queries
from garosu.captures.images import open_picture
from garosu.features.confusing import FacadeHead, shipped_head
from garosu.features.dinov2 import Dinov2, central_weights, shares_under
from garosu.features.extractor import COLOUR_SIDE
from garosu.features.model_files import graph_path
from garosu.parallel import map_in_order


def labelled_patches(photos, masks):
    """Early and last tokens, how central each is, and whether most of its patch is facade."""
    model = Dinov2(str(graph_path()))

    def of(photo):
        tokens = model.tokens(open_picture(photo).rgb(COLOUR_SIDE))
        mask = np.asarray(open_picture(masks / f"{photo.stem}.png").original().convert("L")) > 0
        is_facade = shares_under(mask, tokens.grid) > 0.5
        return tokens.early, tokens.patches, central_weights(tokens.grid), is_facade

    return map(np.concatenate, zip(*map_in_order(of, photos), strict=True))


def fit():
    folder = harness.data() / "training"
    early, patches, _, is_facade = labelled_patches(
        sorted((folder / "facades").iterdir()), folder / "facades-building-pixels"
    )
    found = LogisticRegression(C=0.1, max_iter=500).fit(patches, is_facade)
    rough = LogisticRegression(C=0.001, max_iter=500).fit(early, is_facade)
    head = FacadeHead(rough.coef_[0], found.coef_[0], found.intercept_)
    (resources.files("garosu.features") / head.SHIPPED).write_bytes(head.to_bytes())


def main():
    if "--fit" in sys.argv:
        fit()
    folder = harness.data() / "buildings/distractors"
    photos = [query.image for query in read_queries(folder / "references.csv")][::3]
    _, patches, central, is_facade = labelled_patches(photos, folder / "building-pixels")
    rows = []
    for name, score in ("the head", shipped_head().probabilities(patches)), ("being central", central):
        said = score > (0.5 if name == "the head" else np.median(central))
        overlap = (said & is_facade).sum() / (said | is_facade).sum()
        rows.append((name, np.mean(said == is_facade), overlap, roc_auc_score(is_facade, score)))
    title = f"{len(patches):,} patches of {len(photos)} photos; {is_facade.mean():.0%} are facade"
    harness.print_table(title, ("", "right", "facade IoU", "AUC"), rows)


if __name__ == "__main__":
    main()
