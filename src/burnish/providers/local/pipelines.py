"""Loads a model into the batched pipeline, once that has been seen to agree with the plain one.

The batched pipeline rewrites a model's attention. For some models the rewrite goes wrong without an error,
and the model then writes fluent nonsense.
"""

import json
import os
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from burnish.providers.local import checkpoints
from burnish.providers.local.batcher import BLOCK, Batcher
from burnish.providers.local.unbatched import Unbatched

_CACHE_TOKENS = 16_384  # read and written, of all the requests under way
_STEP_TOKENS = 256  # a longer step is no faster, and delays Ctrl-C
_PROPERTIES = {"ENABLE_CPU_PINNING": False}

# Each has one plain continuation, which depends on the order of its words. Two are longer than a block.
_CHECK_TEXTS = (
    "Monday, Tuesday, Wednesday,",
    "One copy of the list: red fox, blue whale, green frog, brown bear, white swan, black cat, pink pig, "
    "grey wolf.\nA second copy of the list: red fox, blue whale,",
    "11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,",
    "A B C D E F G H I J",
)
_CHECK_TOKENS = 6
_MOST_DIFFERING = 1  # the two round otherwise, which can tip a close call


class Loaded(NamedTuple):
    pipeline: Any  # for its tokenizer and its default config
    runner: Batcher | Unbatched


def load(name: str, folder: Path, tell: Callable[[str], None]) -> Loaded:
    """The fastest way to run this model that gives its true output.

    Args:
        name: The model's, for notices.
        folder: Holds it in OpenVINO's format.
        tell: Called with each notice.

    Raises:
        RuntimeError: The model's files cannot be read.
    """
    os.environ.update(checkpoints.NO_TELEMETRY)
    record = (
        checkpoints.assets("checks") / f"{checkpoints.fingerprint(str(folder))}-{version('openvino-genai')}"
    )
    agrees = None
    with suppress(OSError, ValueError):
        agrees = json.loads(record.read_bytes())
    if agrees is None:
        agrees = _batched_agrees(folder)
        with suppress(OSError):
            record.write_text(json.dumps(agrees))
    if agrees:
        return _batched(folder)
    tell(f"{name} gives wrong replies in a batch, so its calls are made one at a time, which is slower.")
    return _plain(folder)


def _batched_agrees(folder: Path) -> bool:
    plain = _continuations(_plain(folder))
    try:
        batched = _continuations(_batched(folder))
    except RuntimeError:
        return False
    return sum(ours != theirs for ours, theirs in zip(batched, plain, strict=True)) <= _MOST_DIFFERING


def _continuations(loaded: Loaded) -> list[list[int]]:
    tokenizer, config = loaded.pipeline.get_tokenizer(), default_config(loaded.pipeline)
    config.do_sample = False
    config.max_new_tokens = _CHECK_TOKENS
    with closing(loaded.runner) as runner:
        prompts = [tokenizer.encode(text).input_ids.data[0].tolist() for text in _CHECK_TEXTS]
        under_way = [runner.submit(tokens, config) for tokens in prompts]
        return [list(outputs.result()[0].generated_ids) for outputs in under_way]


def default_config(pipeline: Any) -> Any:
    """A new `GenerationConfig`, with the model's stop tokens."""
    return pipeline.get_config() if hasattr(pipeline, "get_config") else pipeline.get_generation_config()


def _batched(folder: Path) -> Loaded:
    import openvino_genai

    scheduling = openvino_genai.SchedulerConfig()
    scheduling.enable_prefix_caching = True
    scheduling.num_kv_blocks = _CACHE_TOKENS // BLOCK
    scheduling.max_num_batched_tokens = _STEP_TOKENS
    pipeline = openvino_genai.ContinuousBatchingPipeline(folder, scheduling, "CPU", _PROPERTIES)
    return Loaded(pipeline, Batcher(pipeline))


def _plain(folder: Path) -> Loaded:
    import openvino_genai

    pipeline = openvino_genai.LLMPipeline(folder, "CPU", ATTENTION_BACKEND="SDPA", **_PROPERTIES)
    return Loaded(pipeline, Unbatched(pipeline))
