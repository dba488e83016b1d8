"""The style probe: does this task score better under creative guidance, or under conservative?"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Literal

from burnish.core.prompts import Prompts
from burnish.core.results import Preference, Probe, Style
from burnish.core.rows import Row
from burnish.core.texts import is_chinese, render
from burnish.core.usage import Usage
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.outcome import Outcome
from burnish.task.task import Task

Name = Literal["none", "conservative", "creative"]
_ALPHA = 0.05


def guided(task: Task) -> dict[Name, list[Prompts]]:
    """The original prompt under each guidance."""

    def under(style: Name) -> list[Prompts]:
        return [_guide(task, line) for line in _guidances(task, style)]

    return {"none": [task.prompts], "conservative": under("conservative"), "creative": under("creative")}


def firmly_guided(task: Task, style: Name) -> list[Prompts]:
    """The original prompt with a guidance as its last word, which models heed most; and with two."""
    lines = _guidances(task, style)
    doubled = [_guide(task, first, last) for first, last in pairwise([*lines, lines[0]])]
    return [*(_guide(task, "", line) for line in lines), *doubled]


def question_cost(evaluator: Evaluator) -> Usage:
    """What the probe costs for each question."""
    prompts = sum(map(len, guided(evaluator.task).values()))
    return evaluator.forecast.cost(evaluator.task.prompts, prompts)


def _guidances(task: Task, style: Name) -> list[str]:
    chinese = is_chinese(task.prompts[task.editable[0]] or task.rows[0].input)
    return render(__package__, style, chinese=chinese).splitlines()


def _guide(task: Task, line: str, last: str = "") -> Prompts:
    name = task.editable[0]
    text = task.prompts[name]
    pieces = (line, text, last) if task.template.inputs(text) else (text, line, last)
    return task.prompts.with_text(name, "\n\n".join(filter(None, pieces)))


async def run_probe(evaluator: Evaluator, rows: Sequence[Row]) -> Probe:
    from burnish.scoring.entropy import lexical_diversity

    styles = guided(evaluator.task)
    await evaluator.measure([prompt for prompts in styles.values() for prompt in prompts], rows)

    def scored(style: Name, row: Row) -> list[Outcome]:
        outcomes = (evaluator.known(prompt)[row] for prompt in styles[style])
        return [outcome for outcome in outcomes if outcome.score is not None]

    def scores(style: Name) -> list[list[float]]:
        return [[outcome.score or 0.0 for outcome in scored(style, row)] for row in rows]

    preference, correlation, p_value = infer_preference(scores("conservative"), scores("creative"))
    summaries = [
        Style(
            style=style,
            quality=fmean(outcome.score or 0.0 for outcome in outcomes),
            entropy=fmean(outcome.entropy or 0.0 for outcome in outcomes),
            lexical_diversity=fmean(lexical_diversity(outcome.outputs) for outcome in outcomes),
        )
        for style in styles
        if (outcomes := [outcome for row in rows for outcome in scored(style, row)])
    ]
    return Probe(
        preference=preference,
        correlation=correlation,
        p_value=p_value,
        questions=len(rows),
        samples=evaluator.samples,
        styles=summaries,
    )


def infer_preference(
    conservative: Sequence[Sequence[float]], creative: Sequence[Sequence[float]]
) -> tuple[Preference, float, float]:
    """From each question's scores under each guidance: the preference, the correlation and its p-value."""
    questions = [(low, high) for low, high in zip(conservative, creative, strict=True) if low and high]
    marks, scores = [], []
    for low, high in questions:  # centred within the question, so that its difficulty cancels
        marks += _centred([-1.0] * len(low) + [1.0] * len(high))
        scores += _centred([*low, *high])
    correlation = _cosine(marks, scores)
    if len(questions) >= 4:  # then the evidence is that the questions agree
        gaps = [fmean(high) - fmean(low) for low, high in questions]
        p_value = _p_value(_cosine([1.0] * len(gaps), gaps), len(gaps) - 1)
    else:
        p_value = _p_value(correlation, len(scores) - len(questions) - 1)
    return _sign(correlation, p_value < _ALPHA), correlation, p_value


def trend(entropies: Sequence[float], scores: Sequence[float], least: float | None) -> Preference:
    """The preference that unmarked candidates show. With `least`, any correlation that large counts."""
    if len(scores) < 3:
        return 0
    r = _cosine(_centred(entropies), _centred(scores))
    if least is not None:
        return _sign(r, abs(r) >= least)
    return _sign(r, _p_value(r, len(scores) - 2) < 2 * _ALPHA)


def _sign(correlation: float, real: bool) -> Preference:
    if not real:
        return 0
    return 1 if correlation > 0 else -1


def _centred(values: Sequence[float]) -> list[float]:
    mean = fmean(values)
    return [round(value - mean, 12) for value in values]


def _cosine(xs: Sequence[float], ys: Sequence[float]) -> float:
    norm = math.hypot(*xs) * math.hypot(*ys)
    return sum(x * y for x, y in zip(xs, ys, strict=True)) / norm if norm > 1e-9 else 0.0


def _p_value(r: float, freedom: int) -> float:
    """Student's two-sided test of a correlation."""
    from scipy.special import betainc

    return float(betainc(freedom / 2, 0.5, max(0.0, 1 - r * r))) if freedom > 0 else 1.0
