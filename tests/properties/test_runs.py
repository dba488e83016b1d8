"""Budgets and replay, over whole runs of a scripted model that is slow, failing and cut off at random."""

import asyncio
import random
import tempfile
from contextlib import suppress

import pytest
import world
from hypothesis import given, settings
from hypothesis import strategies as st
from trouble import essence

import burnish
from burnish.core.messages import Reply
from burnish.core.usage import Usage
from burnish.providers.backend import Backend, Response, Transient
from burnish.run import models
from burnish.run.storage import folder
from burnish.runtime import client as line

seeds, methods = st.integers(0, 10**6), st.sampled_from(["auto", "promise", "ape", "opro", "spo"])
UNITS = {"calls": 1, "tokens": 150, "usd": 0.0002}  # about one call's worth


class Scripted(Backend):
    """Bills up to a token a byte, answers out of order, and keeps its own accounts."""

    name = identity = "scripted"
    max_tokens, concurrency, honours_n = 200, 6, True

    def __init__(self, seed, failing=0.0):
        self.billed, self.answered = Usage(), []
        self.cut_at, self.run = None, None
        self._random, self._failing = random.Random(seed), failing

    def price(self, input_tokens, output_tokens):
        return (input_tokens + 4 * output_tokens) / 1e6

    async def complete(self, request, n):
        text = "\n\n".join(content for _, content in request.messages)
        read = 1 + int(len(text.encode()) * world.chance(text))
        written = n * (1 + int((request.max_tokens - 1) * world.chance(text, 1) ** 4))
        usage = Usage(1, read, written, self.price(read, written))
        refused = self._random.random() < self._failing / 2
        self.billed += Usage(calls=1) if refused else usage
        if self.billed.calls == self.cut_at:
            self.run.cancel()
        for _ in range(self._random.randrange(6)):
            await asyncio.sleep(0)
        if refused or self._random.random() < self._failing / 2:
            raise Transient("It failed.", billed=not refused)
        self.answered.append(request)
        return Response(tuple(Reply(world.reply(text, (request.seed, draw))) for draw in range(n)), usage)


async def play(model, method, budgets, cuts=()):
    """A run through each budget in turn, which is cut off and resumed after so many calls."""
    task = {"model": "scripted", "method": method, "cache": False, "out": tempfile.mkdtemp(dir=".")}
    cuts, begun = sorted(cuts), False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "open_backend", lambda spec, emit: model)
        patch.setattr(line, "FIRST_WAIT", 0)
        patch.setattr("os.fsync", lambda descriptor: None)
        patch.setattr(folder, "render_report", lambda result: "")
        for budget in budgets:
            result = None
            while result is None:
                if begun:
                    work = burnish.resume_async(task["out"], **budget)
                else:
                    work = burnish.optimize_async(world.SEED, world.rows(60), **task, **budget)
                model.cut_at = next((cut for cut in cuts if cut > model.billed.calls), None)
                model.run, begun = asyncio.create_task(work), True
                with suppress(asyncio.CancelledError):
                    result = await model.run
            yield result


def results(*arguments):
    async def collect():
        return [result async for result in play(*arguments)]

    return asyncio.run(collect())


@settings(max_examples=30)
@given(
    seeds,
    methods,
    st.sets(st.sampled_from(list(UNITS)), min_size=1),
    st.integers(1, 200),
    st.sampled_from([0, 0.3]),
    st.lists(st.integers(1, 200), max_size=3),
)
def test_no_budget_is_ever_passed(seed, method, kinds, size, failing, cuts):
    budgets = [{f"budget_{kind}": UNITS[kind] * size * times for kind in kinds} for times in (1, 2)]
    for result, budget in zip(
        results(model := Scripted(seed, failing), method, budgets, cuts), budgets, strict=True
    ):
        assert all(getattr(result.usage, kind) <= budget[f"budget_{kind}"] for kind in kinds)
    assert result.usage.calls == model.billed.calls
    assert result.usage.tokens >= model.billed.tokens and result.usage.usd >= model.billed.usd


@settings(max_examples=10)
@given(seeds, methods, st.integers(150, 300), st.lists(st.integers(1, 400), min_size=1, max_size=3))
def test_a_replay_gives_the_unbroken_result_in_any_order_of_arrival(seed, method, calls, cuts):
    budgets = [{"budget_calls": calls}, {"budget_calls": 2 * calls}]
    whole, broken = Scripted(0), Scripted(seed)
    whole.concurrency, broken.concurrency = 1, 2  # so that the calls lost fit in the budget's margin
    expected, found = results(whole, method, budgets)[-1], results(broken, method, budgets, cuts)[-1]
    assert essence(found.run_dir) == essence(expected.run_dir)
    assert sorted(map(repr, broken.answered)) == sorted(map(repr, whole.answered))
