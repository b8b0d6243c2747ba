from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from garosu.captures.images import open_picture
from garosu.errors import ModelError
from garosu.features import model_files
from garosu.features.codes import unit_rows
from garosu.features.confusing import facade_map, facade_tokens, shipped_head
from garosu.features.descriptor import VLAD_CENTRES
from garosu.features.dinov2 import CPU, Choice, Dinov2, shares_under
from garosu.features.dinov2_graph import build_graph
from garosu.features.learned import learned_codes
from garosu.features.tables import Tables
from garosu.search.scoring import patch_scores

HERE = Path(__file__).parent
FACADE = np.asarray(Image.open(HERE / "facade.png"))
RECORDED = np.float32(np.load(HERE / "transformers_tokens.npy"))


@pytest.fixture(scope="module")
def model():
    return Dinov2(str(model_files.graph_path()))


def test_the_float_graph_gives_what_transformers_gives():
    exact = Dinov2(build_graph(model_files.load_weights(), quantised=False))
    assert np.abs(exact.run(np.float32(FACADE / 255))[0][::6] - RECORDED).max() < 0.02


def test_the_int8_graph_stays_close_to_it(model):
    assert (unit_rows(model.run(np.float32(FACADE / 255))[0][::6]) * unit_rows(RECORDED)).sum(1).mean() > 0.97


def test_no_pair_of_products_can_saturate_sixteen_bits():
    constants = onnx.load(model_files.graph_path()).graph.initializer
    weights = [onnx.numpy_helper.to_array(c) for c in constants if c.data_type == onnx.TensorProto.INT8]
    assert len(weights) == 72
    assert 2 * 255 * max(np.abs(w.astype(int)).max() for w in weights) <= 32767


def test_a_graph_that_computes_something_else_fails_the_probe(model):
    weights = dict(model_files.load_weights())
    weights["encoder.layer.3.mlp.fc2.weight"] = weights["encoder.layer.3.mlp.fc2.weight"] * -1
    with pytest.raises(ModelError, match="--profile fast"):
        model_files._check_agreement(Dinov2(build_graph(weights, quantised=True)), model)


def test_other_weights_under_the_right_name_are_refused(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"other weights")
    with pytest.raises(ModelError, match=r"is not facebook/dinov2-small.*--profile fast"):
        model_files.load_weights(tmp_path)


@pytest.mark.parametrize(
    ("shape", "grid"), [((240, 320), (12, 16)), ((320, 180), (18, 10)), ((1, 320), (1, 192))]
)
def test_an_image_keeps_its_proportions(model, shape, grid):
    assert model.tokens(np.zeros((*shape, 3), np.uint8)).grid == grid


def test_the_patches_that_score_highest_go_on_and_still_mean_the_same(model):
    whole = model.tokens(FACADE)
    head, priors = shipped_head().early, np.float32(np.random.default_rng(0).normal(size=len(whole.places)))
    some = model.tokens(FACADE, Choice(head, priors, 100))
    assert some.places.tolist() == np.argsort(-(whole.early @ head + priors))[:100].tolist()
    assert (some.patches * whole.patches[some.places]).sum(axis=1).mean() > 0.85


def test_tokens_off_the_mask_do_not_reach_the_codes(model):
    tables, tokens = Tables.from_bytes(Tables.read()), model.tokens(FACADE)
    rows, columns = tokens.grid
    mask = np.zeros((rows * 10, columns * 10), bool)
    mask[:, :50] = True
    is_under = tokens.places % columns < 5
    altered = replace(tokens, patches=np.where(is_under[:, None], tokens.patches, -tokens.patches))
    own, same, other, changed = (
        learned_codes(t, tables, m) for m in (mask, ~mask) for t in (tokens, altered)
    )
    assert np.array_equal(own.pooled, same.pooled) and np.array_equal(own.patches, same.patches)
    assert not np.array_equal(other.pooled, changed.pooled)
    assert 0 < own.pooled[:VLAD_CENTRES].any(axis=1).sum() < VLAD_CENTRES
    assert sorted(facade_tokens(model, FACADE, 192, mask).places) == np.flatnonzero(is_under).tolist()


def test_facade_is_told_from_the_rest_of_real_streets(model, real_data):
    folder, right = real_data / "buildings/distractors", []
    for path in sorted((folder / "building-pixels").iterdir())[::100]:
        tokens = model.tokens(open_picture(next(folder.rglob(f"{path.stem}.jpg"))).rgb(320))
        is_facade = shares_under(np.asarray(Image.open(path).convert("L")) > 0, tokens.grid) > 0.5
        right.append(np.mean((facade_map(tokens, tokens.grid).ravel() > 0.6) == is_facade))
    assert np.mean(right) > 0.8


def test_references_go_to_an_accelerator_in_float_and_fit_the_int8_queries():
    """The processor stands in for a GPU."""
    tables, models = Tables.from_bytes(Tables.read()), model_files.Models(None, accelerator=CPU)
    assert models.for_references() is not models.for_queries()
    query, view = (
        learned_codes(m.tokens(FACADE), tables) for m in (models.for_queries(), models.for_references())
    )
    assert patch_scores(query.patches, query.weights, view.patches[None], np.arange(1))[0] > 0.7
    without = model_files.Models(None, accelerator="NoSuchExecutionProvider")
    assert without.for_references() is without.for_queries()
