"""A BERT or RoBERTa encoder's safetensors weights as an 8-bit ONNX graph, built in memory.

In 32 bits the default encoder is too slow to run on every sampled answer, and an export needs PyTorch.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_RUNTIME = "com.microsoft"  # ONNX Runtime's own fused operators
_WORDS = "embeddings.word_embeddings.weight"
_LARGEST = 63  # 7 bits, because sums of full 8-bit products overflow on processors without VNNI


def word_vectors(weights: Path) -> Callable[[list[int]], NDArray[np.float32]]:
    """A look-up of token ids in the word table, which is most of the file and so stays on disk."""
    file: Any = safe_open(weights, framework="numpy")
    table = file.get_slice(_stored_name(file, _WORDS))
    return lambda ids: np.concatenate([table[i : i + 1] for i in ids], dtype=np.float32)


def build_graph(weights: Path, config: Mapping[str, Any], *, classify: bool = False) -> bytes:
    """A model from one text's `words` (its word vectors) and `positions` to a vector for each token.

    With `classify`, it gives one vector: the logits of a RoBERTa classifier.
    """
    graph = _Graph(weights, config)
    first = config["pad_token_id"] + 1 if config["model_type"] == "roberta" else 0
    table = graph.read("embeddings.position_embeddings.weight")[first:]
    positions = graph.add("Gather", graph.constant(table), "positions")
    segment = graph.constant(graph.read("embeddings.token_type_embeddings.weight")[0])
    x = graph.normalized_sum("embeddings", "words", graph.add("Add", positions, segment))
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        context = [graph.linear(f"{layer}.attention.self.{role}", x) for role in ("key", "value")]
        if classify and number == config["num_hidden_layers"] - 1:
            x = graph.add("Gather", x, graph.constant(np.array([0])), axis=1)  # only the first token is read
        y = graph.linear(f"{layer}.attention.self.query", x)
        y = graph.add(
            "MultiHeadAttention", y, *context, domain=_RUNTIME, num_heads=config["num_attention_heads"]
        )
        y = graph.linear(f"{layer}.attention.output.dense", y)
        x = graph.normalized_sum(f"{layer}.attention.output", x, y)
        y = graph.add("Gelu", graph.linear(f"{layer}.intermediate.dense", x), domain=_RUNTIME)
        x = graph.normalized_sum(f"{layer}.output", x, graph.linear(f"{layer}.output.dense", y))
    if classify:
        x = graph.linear("classifier.out_proj", graph.add("Tanh", graph.linear("classifier.dense", x)))
    return graph.serialized(output=x)


def _stored_name(file: Any, name: str) -> str:
    """A model that was saved with a head has its family's name before each of the encoder's weights."""
    return str(next((key for key in file.keys() if f".{key}".endswith(f".{name}")), name))  # noqa: SIM118


class _Graph:
    """Each method adds to the graph, and returns the name of the value that it added."""

    def __init__(self, weights: Path, config: Mapping[str, Any]) -> None:
        self._file: Any = safe_open(weights, framework="numpy")
        self._config = config
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def read(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._file.get_tensor(_stored_name(self._file, name)), dtype=np.float32)

    def constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def weight(self, name: str) -> str:
        return self.constant(self.read(name))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def linear(self, name: str, x: str) -> str:
        matrix = self.read(f"{name}.weight")
        scale = np.abs(matrix).max(axis=1).clip(min=1e-12) / _LARGEST
        rounded = np.rint(matrix / scale[:, None]).astype(np.int8).T
        inputs = x, self.constant(rounded), self.constant(scale), "", self.weight(f"{name}.bias")
        return self.add("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)

    def normalized_sum(self, name: str, x: str, y: str) -> str:
        scale, shift = self.weight(f"{name}.LayerNorm.weight"), self.weight(f"{name}.LayerNorm.bias")
        epsilon = self._config["layer_norm_eps"]
        return self.add("SkipLayerNormalization", x, y, scale, shift, domain=_RUNTIME, epsilon=epsilon)

    def serialized(self, output: str) -> bytes:
        shape: list[int | str] = [1, "tokens", self._config["hidden_size"]]
        inputs = [
            helper.make_tensor_value_info("words", TensorProto.FLOAT, shape),
            helper.make_tensor_value_info("positions", TensorProto.INT64, shape[:2]),
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString())
