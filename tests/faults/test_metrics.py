"""A user's metric, or function, that goes wrong in the middle of a run."""

import itertools
import threading
from pathlib import Path

import pytest
import world
from trouble import essence

import burnish
from burnish.scoring.metrics import custom


@pytest.fixture(params=["throws", "returns NaN", "hangs"])
def go_wrong(request, monkeypatch):
    released = threading.Event()
    if request.param == "hangs":
        monkeypatch.setattr(custom, "TIMEOUT", 0.3)
    yield {"throws": lambda: 1 / 0, "returns NaN": lambda: float("nan"), "hangs": released.wait}[
        request.param
    ]
    released.set()


def test_a_metric_that_raises_scores_0_and_one_with_no_result_leaves_the_row_unscored(
    server, go_wrong, request
):
    def metric(output, row):
        return go_wrong() if row["text"] == "item 3" else 1

    result = burnish.evaluate(world.SEED, world.rows(10), model=server.model, metric=metric)
    raised = request.node.callspec.params["go_wrong"] == "throws"
    assert (result.score, result.rows, result.unscored) == ((0.9, 10, 0) if raised else (1, 9, 1))


def test_a_metric_that_goes_wrong_on_all_rows_stops_the_run_until_it_works(server, task, go_wrong):
    def metric(output, target):
        return go_wrong() if Path("broken").exists() else output == target

    Path("broken").touch()
    with pytest.raises(burnish.RunStopped, match="The commonest cause: The metric"):
        burnish.optimize(**task, metric=metric)
    assert len(server.requests) <= 16
    Path("broken").unlink()
    assert burnish.resume("run", metric=metric).verdict == "better"


def test_a_replay_does_not_depend_on_a_metric_that_is_flaky(server, task):
    def metric(output, target):
        return 1 / 0 if next(count) % 11 == 5 else output == target

    count = itertools.count()
    burnish.optimize(**task, metric=metric)
    first, calls, scored = essence("run"), len(server.requests), next(count)
    Path("run/result.json").unlink()
    burnish.resume("run", metric=metric)
    assert (essence("run"), len(server.requests), next(count)) == (first, calls, scored + 1)


def test_a_function_that_raises_is_not_a_wrong_answer_and_is_never_cached():
    def model(prompt):
        calls.append(prompt)
        return str(1 / 0) if prompt.endswith(" 3") else ("even", "odd")[int(prompt.split()[-1]) % 2]

    calls = []
    for runs in (1, 2):
        result = burnish.evaluate(world.SEED, world.rows(10), model=model)
        assert (result.score, result.unscored, len(calls)) == (1, 1, 11 * runs)
