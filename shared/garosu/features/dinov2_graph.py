"""Builds DINOv2-small as an ONNX graph, straight from its published weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from garosu.arrays import F32
from garosu.features.dinov2 import TRAINED_GRID
from garosu.features.tables import TOKEN_WIDTH

_LAYERS = 12
_EARLY_LAYERS = 2
_HEADS = 6
# Without VNNI, x86 adds two uint8 x int8 products in 16 bits; 2 x 255 x 64 still fits.
_LARGEST_WEIGHT = 64


class _Graph:
    def __init__(self, weights: Mapping[str, F32], quantised: bool) -> None:
        self.weights = weights
        self.quantised = quantised
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def pair(self, name: str) -> tuple[F32, F32]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def standardise(self, x: str) -> str:
        return self.op("LayerNormalization", x, np.ones(TOKEN_WIDTH, np.float32), epsilon=1e-6)

    def linear(self, x: str, weight: F32, bias: F32) -> str:
        if not self.quantised:
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        scale = np.maximum(np.abs(weight).max(axis=1), 1e-12) / np.float32(_LARGEST_WEIGHT)
        levels = np.rint(weight.T / scale).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, levels, scale, "", bias, domain="com.microsoft")

    def after_norm(self, x: str, norm: str, weight: F32, bias: F32) -> str:
        """The norm's gains go into the weights, where their outliers cost the activations no precision."""
        gain, shift = self.pair(norm)
        return self.linear(x, weight * gain, bias + weight @ shift)

    def add_scaled(self, x: str, branch: str, dense: str, layer_scale: str) -> str:
        weight, bias = self.pair(dense)
        scale = self.weights[f"{layer_scale}.lambda1"]
        return self.op("Add", x, self.linear(branch, weight * scale[:, None], bias * scale))

    def block(self, x: str, name: str) -> str:
        normed = self.standardise(x)
        query, key, value = (
            self.after_norm(normed, f"{name}.norm1", *self.pair(f"{name}.attention.attention.{part}"))
            for part in ("query", "key", "value")
        )
        attended = self.op("MultiHeadAttention", query, key, value, num_heads=_HEADS, domain="com.microsoft")
        x = self.add_scaled(x, attended, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        hidden = self.after_norm(self.standardise(x), f"{name}.norm2", *self.pair(f"{name}.mlp.fc1"))
        return self.add_scaled(x, self.op("Gelu", hidden), f"{name}.mlp.fc2", f"{name}.layer_scale2")

    def embed(self, patches: str, row_mix: str, column_mix: str) -> str:
        """Patches and the class token, plus the trained positions stretched to this grid."""
        projection, bias = self.pair("embeddings.patch_embeddings.projection")
        x = self.op("MatMul", patches, projection.transpose(2, 3, 1, 0).reshape(-1, TOKEN_WIDTH))
        positions = self.weights["embeddings.position_embeddings"]
        # Two products do what a bicubic Resize would, in a fiftieth of the time.
        by_row = self.op("MatMul", row_mix, positions[0, 1:].reshape(TRAINED_GRID, -1))
        by_row = self.op("Reshape", by_row, np.array([-1, TRAINED_GRID, TOKEN_WIDTH], np.int64))
        flat = self.op(
            "Reshape", self.op("MatMul", column_mix, by_row), np.array([1, -1, TOKEN_WIDTH], np.int64)
        )
        x = self.op("Add", self.op("Add", x, bias), flat)
        return self.op("Concat", self.weights["embeddings.cls_token"] + positions[:, :1], x, axis=1)

    def keep_best(self, x: str) -> str:
        """The class token, and the `count` patches that score highest by `head` and `priors`."""
        zero, one, end = (np.array([value], np.int64) for value in (0, 1, 2**31))
        early = self.standardise(self.op("Squeeze", self.op("Slice", x, one, end, one), zero))
        scores = self.op("Add", self.op("MatMul", early, "head"), "priors")
        self.nodes.append(helper.make_node("Identity", [early], ["early"]))
        self.nodes.append(helper.make_node("TopK", [scores, "count"], ["kept_scores", "kept"]))
        return self.op("Gather", x, self.op("Concat", zero, self.op("Add", "kept", one), axis=0), axis=1)


def build_graph(weights: Mapping[str, F32], quantised: bool) -> bytes:
    """From `patches` (1, N, 588) to the `tokens` (1, 1 + count, 384) of those `kept`.

    The mixes stretch the trained positions to the image's grid.
    """
    graph = _Graph(weights, quantised)
    x = graph.embed("patches", "row_mix", "column_mix")
    for layer in range(_LAYERS):
        if layer == _EARLY_LAYERS:
            x = graph.keep_best(x)
        x = graph.block(x, f"encoder.layer.{layer}")
    x = graph.op("LayerNormalization", x, *graph.pair("layernorm"), epsilon=1e-6)
    graph.nodes.append(helper.make_node("Identity", [x], ["tokens"]))
    inputs = [
        helper.make_tensor_value_info("patches", TensorProto.FLOAT, [1, "patch_count", None]),
        helper.make_tensor_value_info("head", TensorProto.FLOAT, [TOKEN_WIDTH]),
        helper.make_tensor_value_info("priors", TensorProto.FLOAT, ["patch_count"]),
        helper.make_tensor_value_info("count", TensorProto.INT64, [1]),
        helper.make_tensor_value_info("row_mix", TensorProto.FLOAT, ["rows", TRAINED_GRID]),
        helper.make_tensor_value_info("column_mix", TensorProto.FLOAT, ["columns", TRAINED_GRID]),
    ]
    outputs = [
        helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "token_count", TOKEN_WIDTH]),
        helper.make_tensor_value_info("kept", TensorProto.INT64, ["kept_count"]),
        helper.make_tensor_value_info("early", TensorProto.FLOAT, ["patch_count", TOKEN_WIDTH]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2-small", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=10,
    )
    return model.SerializeToString()
