"""The embedded engine under burnish, against the same requests given straight to the engine."""

import asyncio
import time
from importlib.resources import files
from unittest.mock import patch

from benchmarks.speed import inputs
from benchmarks.speed.timing import Finding, Took, fresh, timed

MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
SAMPLES = 8


def engine(_):
    samples = asyncio.run(_samples())
    _search()  # the engine compiles a kernel for each new shape of batch, and no side should pay for that
    ours, steps = _search()
    by_step = _straight(steps)
    at_once = _straight([[request for step in steps for request in step]])
    share = ours["rate"] / max(by_step["rate"], at_once["rate"])
    dearest = max(samples["free"], samples["constrained"]) / samples["one"]
    return Finding(
        f"{share:.0%}; {SAMPLES} samples take {dearest:.1f}× the time of one",
        share >= 0.85 and dearest < 2,
        {"search": ours, "by_step": by_step, "at_once": at_once, "samples": samples},
    )


def _search():
    """The `support` example from its first request to its last reply, and the requests of each step."""
    from burnish import optimize
    from burnish.providers.local.batcher import Batcher
    from burnish.runtime.meters import Meter

    submit, step, steps, times = Batcher.submit, Meter.batch, [], []

    def note_time(*_):
        times.append((time.perf_counter(), time.process_time()))

    def watched_submit(self, tokens, config):
        note_time()
        steps[-1].append((tokens, config))
        (reply := submit(self, tokens, config)).add_done_callback(note_time)
        return reply

    def watched_step(self, expected):
        steps.append([])
        return step(self, expected)

    task = files("burnish.api") / "examples" / "support" / "task.yaml"
    roles = {"model": MODEL, "optimizer": {"model": MODEL, "max_tokens": 64}}
    with patch.object(Batcher, "submit", watched_submit), patch.object(Meter, "batch", watched_step):
        used = optimize(task=task, **roles, max_tokens=8, budget_calls=120, out=fresh() / "run").usage
    steps = list(filter(None, steps))
    took = Took(*(end - start for start, end in zip(times[0], times[-1], strict=True)))
    return _rate(steps, used.output_tokens, took), steps


def _straight(steps):
    """Each batch in one call of the engine's own `generate`, on a pipeline with nothing cached."""
    import numpy as np
    from openvino import Tensor

    def generate(step):
        tensors = [Tensor(np.array([tokens], dtype=np.int64)) for tokens, _ in step]
        results = backend._loaded.pipeline.generate(tensors, [config for _, config in step])
        return sum(len(ids) for result in results for ids in result.m_generation_ids)

    asyncio.run((backend := _backend()).start())
    took, written = timed(sum, map(generate, steps))
    asyncio.run(backend.close())
    return _rate(steps, written, took)


def _rate(steps, written, took):
    read = sum(len(tokens) for step in steps for tokens, _ in step)
    counts = {"batches": len(steps), "requests": sum(map(len, steps)), "read": read, "written": written}
    return counts | {"seconds": took.seconds, "cpu": took.cpu, "rate": (read + written) / took.seconds}


async def _samples():
    """The seconds for one token after a long prompt. Reading it for each sample would multiply them."""
    from burnish.core.messages import Message
    from burnish.providers.backend import Request

    await (backend := _backend()).start()
    seconds, letters = {}, "[a-z]+"
    cases = {
        "first": (1, letters),
        "one": (1, None),
        "free": (SAMPLES, None),
        "constrained": (SAMPLES, letters),
    }
    for name, (count, pattern) in cases.items():
        request = Request((Message("user", inputs.sentence(name, 800)),), 1, 1.0, pattern=pattern)
        began = time.perf_counter()
        await backend.complete(request, count)
        seconds[name] = time.perf_counter() - began
    await backend.close()
    del seconds["first"]  # it pays for the grammar, and for warming up
    return seconds


def _backend():
    from burnish.providers.local.engine import Engine
    from burnish.task.model_spec import ModelSpec

    return Engine(ModelSpec(model=MODEL), lambda event: None)
