"""Small text encoders on this machine, without PyTorch and without running a model's own code."""

import json
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from burnish.core.errors import BurnishError
from burnish.data.files import well_formed
from burnish.providers.hub import find_file, load_tokenizer

Encoder = Callable[[Sequence[str]], NDArray[np.float32]]
"""Texts in, one unit vector a text out."""

_Network = Callable[[list[int]], NDArray[np.float32]]  # token ids -> a vector a token, or one of logits

_ONNX = ("onnx/model.onnx", "model.onnx")
_WINDOW = 126  # with its two markers, the 128 tokens that sentence encoders are trained on
_REMEMBERED = 8192

_lock = threading.Lock()


def local_encoder(hub_id_or_folder: str) -> Encoder:
    """The mean-pooled encoder with this name, loaded once a process and downloaded once a machine."""
    with _loading(hub_id_or_folder):
        return _encoder(hub_id_or_folder)


def local_cross_encoder(hub_id_or_folder: str) -> CrossEncoder:
    """The RoBERTa classifier of pairs of texts with this name, loaded and downloaded once likewise."""
    with _loading(hub_id_or_folder):
        return _cross_encoder(hub_id_or_folder)


@contextmanager
def _loading(source: str) -> Iterator[None]:
    try:
        with _lock:
            yield
    except Exception as error:  # the tokenizer and the runtime raise nothing narrower
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise BurnishError(
            f"Cannot load the encoder {source!r}: {cause}. "
            "Name a hub model or a folder with config.json, tokenizer.json, and ONNX or BERT weights."
        ) from error


class CrossEncoder:
    def __init__(self, source: str) -> None:
        self._tokenizer = load_tokenizer(source, 2 * _WINDOW)
        config = _load_config(source)
        self._labels: dict[str, int] = config["label2id"]
        self._network = _quantized(find_file(source, "model.safetensors"), config, classify=True)
        self._logits = lru_cache(_REMEMBERED)(self._classify)

    def __call__(self, first: str, second: str) -> dict[str, float]:
        """Each label's logit."""
        logits = self._logits(first, second)
        return {label: float(logits[index]) for label, index in self._labels.items()}

    def _classify(self, first: str, second: str) -> NDArray[np.float32]:
        [pair] = self._tokenizer.encode_batch([(well_formed(first), well_formed(second))])
        return self._network(pair.ids).ravel()


class _LocalEncoder:
    def __init__(self, source: str) -> None:
        self._tokenizer = load_tokenizer(source)
        self._start, self._end = self._tokenizer.encode("").ids
        self._network = _load_network(source)
        self._vector = lru_cache(_REMEMBERED)(self._embed)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.array([self._vector(text) for text in texts], dtype=np.float32)

    def _embed(self, text: str) -> NDArray[np.float32]:
        """The direction of the mean over all of a text's tokens, however many windows they fill.

        Texts are never batched, so a vector does not depend on its neighbours, and a replay gets the same.
        """
        total = np.concatenate([self._network(window) for window in self._windows(text)]).sum(axis=0)
        return np.asarray(total / np.linalg.norm(total))

    def _windows(self, text: str) -> list[list[int]]:
        ids = self._tokenizer.encode(well_formed(text), add_special_tokens=False).ids
        parts = np.array_split(np.array(ids, dtype=np.int64), max(1, math.ceil(len(ids) / _WINDOW)))
        return [[self._start, *part.tolist(), self._end] for part in parts]


_encoder = cache(_LocalEncoder)
_cross_encoder = cache(CrossEncoder)


def _load_config(source: str) -> dict[str, Any]:
    return dict(json.loads(find_file(source, "config.json").read_bytes()))


def _load_network(source: str) -> _Network:
    config = _load_config(source)
    plain_bert = (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
    weights = find_file(source, "model.safetensors", *_ONNX) if plain_bert else find_file(source, *_ONNX)
    if weights.suffix == ".onnx":
        run = _session(str(weights))
        return lambda ids: run(input_ids=ids, attention_mask=[1] * len(ids), token_type_ids=[0] * len(ids))
    return _quantized(weights, config)


def _quantized(weights: Path, config: dict[str, Any], *, classify: bool = False) -> _Network:
    from burnish.providers.local import bert

    run, look_up = _session(bert.build_graph(weights, config, classify=classify)), bert.word_vectors(weights)
    return lambda ids: run(words=look_up(ids), positions=range(len(ids)))


def _session(model: str | bytes) -> Callable[..., NDArray[np.float32]]:
    """A function that runs the model on one text, passing on those of its arguments that the model takes."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the other cores belong to the language model
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    wanted = [entry.name for entry in session.get_inputs()]

    def run(**inputs: ArrayLike) -> NDArray[np.float32]:
        outputs = session.run(None, {name: np.array([inputs[name]]) for name in wanted})
        return np.asarray(outputs[0][0], dtype=np.float32)

    return run
