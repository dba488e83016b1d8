"""A user's own metric: calling it safely, and reading what it returns."""

import asyncio
import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import SupportsFloat

from burnish.core.concurrent import in_thread
from burnish.core.errors import BurnishError
from burnish.core.names import function_name
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.extract import fold
from burnish.scoring.metrics import JUDGE, METRICS
from burnish.scoring.metrics.custom.arguments import binder
from burnish.scoring.metrics.custom.loading import UserFunction, describe_error
from burnish.scoring.metrics.inference import infer_metric
from burnish.scoring.metrics.label import Label
from burnish.scoring.scorer import Scorer

TIMEOUT = 60.0  # seconds
_AT_ONCE = 16  # more would only wait for each other while their time runs out


class CustomMetric(Scorer):
    """Calls `function`. An output that makes it raise scores 0. If it takes too long, the row is unscored."""

    def __init__(self, function: UserFunction, rows: Sequence[Row] = ()) -> None:
        name = function_name(function)
        # A result names its metric, and the report must not take this one for a built-in.
        self.name = f"{name} (custom)" if name in (*METRICS, JUDGE) else name
        self.function = function
        self._has_labels = infer_metric(rows) == Label.name
        self._bind = binder(function)
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def label_of(self, row: Row) -> str | None:
        return fold(row.target) if self._has_labels and row.target else None

    async def score(self, row: Row, output: str) -> Score:
        call = functools.partial(_guarded, self._bind(row, output))
        try:
            async with self._slots, asyncio.timeout(TIMEOUT) as deadline:
                result = call() if inspect.iscoroutinefunction(self.function) else await in_thread(call)
                if inspect.isawaitable(result):
                    result = await result
        except (Exception, SystemExit) as error:
            if deadline.expired():
                return Score(None, feedback=f"The metric gave no result within {TIMEOUT:g} seconds.")
            return _raised(error)
        return _as_score(result, row, output)


def _guarded(call: Callable[[], object]) -> object:
    """Catches in the metric's own thread, because a future cannot carry StopIteration."""
    try:
        return call()
    except (Exception, SystemExit) as error:
        return _raised(error)


def _raised(error: BaseException) -> Score:
    return Score(0.0, feedback=f"The metric raised {describe_error(error)}.", error=True)


def _as_score(result: object, row: Row, output: str) -> Score:
    value: object = result
    score = Score(None, output)
    if isinstance(result, Score):
        value, score = result.value, result
        if result.value and not result.answer:  # an output that earned something must hold an answer
            score = replace(result, answer=output)
    elif isinstance(result, Mapping) and "score" in result:
        value, score = result["score"], _with_feedback(score, result.get("feedback"))
    elif isinstance(result, tuple) and len(result) == 2:
        value, score = result[0], _with_feedback(score, result[1])

    number = math.nan if value is None else _as_float(value)
    if number is not None and math.isnan(number):
        return Score(None, feedback=score.feedback or f"The metric returned {value}.")
    if number is None or not -1e-6 <= number <= 1 + 1e-6:  # a cosine can pass 1 by rounding
        raise BurnishError(
            f"The metric returned {' '.join(repr(result).split())[:60]} for row {row.number}. "
            "Return True or False, a number from 0 to 1, or (score, feedback)."
        )
    return replace(score, value=min(1.0, max(0.0, number)))


def _with_feedback(score: Score, feedback: object) -> Score:
    return score if feedback is None else replace(score, feedback=str(feedback))


def _as_float(value: object) -> float | None:
    if isinstance(value, SupportsFloat) and not isinstance(value, str):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return float(value)
    return None
