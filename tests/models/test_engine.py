"""The embedded engine's choices, with no model. tests/real runs it."""

import json
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from burnish.core.errors import InputError
from burnish.providers.local import checkpoints, pipelines
from burnish.providers.local.engine import Engine
from burnish.task.model_spec import ModelSpec


@pytest.fixture(autouse=True)
def own_assets(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "assets"))


def ready_model(**config):
    Path("model").mkdir()
    Path("model/openvino_model.xml").touch()
    Path("model/config.json").write_text(json.dumps(config))
    return Path("model")


class Pipeline:
    """Stands for a pipeline and its runner. It continues a prompt with `write(tokens)`."""

    def __init__(self, write):
        self.write, self.loads = write, 0

    def __call__(self, folder):
        self.loads += 1
        return pipelines.Loaded(self, self)

    def get_config(self):
        return SimpleNamespace()

    def get_tokenizer(self):
        return self

    def encode(self, text):
        return SimpleNamespace(input_ids=SimpleNamespace(data=np.array([list(text.encode())])))

    def submit(self, tokens, config):
        outputs = Future()
        outputs.set_result([SimpleNamespace(generated_ids=self.write(tokens))])
        return outputs

    def close(self):
        pass


def broken(tokens):
    raise RuntimeError("This model has no attention that can be paged.")


@pytest.mark.parametrize(
    ("write", "agrees"),
    [
        (lambda tokens: tokens[-3:], True),
        (lambda tokens: [0] if tokens[0] == ord("A") else tokens[-3:], True),
        (lambda tokens: tokens[-3:] if len(tokens) < 32 else [0], False),
        (lambda tokens: [7, 7, 7], False),
        (broken, False),
    ],
    ids=["same", "one close call", "wrong past a block", "garbage", "error"],
)
def test_the_batched_pipeline_is_used_only_where_it_agrees_with_the_plain_one(monkeypatch, write, agrees):
    plain, batched, told = Pipeline(lambda tokens: tokens[-3:]), Pipeline(write), []
    monkeypatch.setattr(pipelines, "_plain", plain)
    monkeypatch.setattr(pipelines, "_batched", batched)
    monkeypatch.setattr(pipelines, "version", lambda package: "1")
    folder = ready_model()
    for _ in range(2):
        assert pipelines.load("m", folder, told.append).runner is (batched if agrees else plain)
    assert plain.loads + batched.loads == 4  # the check was made once
    assert bool(told) != agrees


def test_only_a_conversion_needs_pytorch(monkeypatch):
    monkeypatch.setattr(checkpoints, "find_spec", lambda name: None)
    assert checkpoints.prepare(str(ready_model()), print) == Path("model")
    Path("raw").mkdir()
    with pytest.raises(InputError, match="needs PyTorch"):
        checkpoints.prepare("raw", print)


@pytest.mark.parametrize(("layers", "small"), [(24, True), (40, False)])
def test_only_a_small_model_is_held_to_a_pattern(layers, small):
    ready_model(hidden_size=2048, intermediate_size=8192, vocab_size=49152, num_hidden_layers=layers)
    assert Engine(ModelSpec(model="local:model"), print).constrains is small
