from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from garosu.errors import ModelError
from garosu.features import model_files
from garosu.features.codes import unit_rows
from garosu.features.descriptor import VLAD_CENTRES
from garosu.features.dinov2 import Dinov2, Tokens
from garosu.features.dinov2_graph import build_graph
from garosu.features.learned import learned_code
from garosu.features.tables import Tables

HERE = Path(__file__).parent
FACADE = np.asarray(Image.open(HERE / "facade.png"))
RECORDED = np.float32(np.load(HERE / "transformers_tokens.npy"))


@pytest.fixture(scope="module")
def model():
    return Dinov2(str(model_files.graph_path()))


def test_the_float_graph_gives_what_transformers_gives():
    exact = Dinov2(build_graph(model_files.load_weights(), quantised=False))
    assert np.abs(exact.run(np.float32(FACADE / 255))[::6] - RECORDED).max() < 0.02


def test_the_int8_graph_stays_close_to_it(model):
    assert (unit_rows(model.run(np.float32(FACADE / 255))[::6]) * unit_rows(RECORDED)).sum(1).mean() > 0.97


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
    assert model.tokens(np.zeros((*shape, 3), np.uint8)).patches.shape == (*grid, 384)


def test_tokens_off_the_mask_do_not_reach_the_code(model):
    tables, tokens = Tables.from_bytes(Tables.read()), model.tokens(FACADE)
    rows, columns = tokens.patches.shape[:2]
    mask = np.zeros((rows * 10, columns * 10), bool)
    mask[:, :50] = True
    altered = Tokens(np.hstack([tokens.patches[:, :5], -tokens.patches[:, 5:]]), tokens.whole)
    assert np.array_equal(learned_code(altered, tables, mask), learned_code(tokens, tables, mask))
    assert not np.array_equal(learned_code(altered, tables, ~mask), learned_code(tokens, tables, ~mask))
    assert 0 < learned_code(tokens, tables, mask)[:VLAD_CENTRES].any(axis=1).sum() < VLAD_CENTRES
