"""An evaluation or a comparison in Markdown, for a pull request."""

import re
from collections.abc import Sequence

from burnish.core.results import Comparison, Evaluation, Pair
from burnish.report.phrases import (
    count,
    describe_evaluation,
    describe_evidence,
    describe_usage,
    describe_verdict,
)

_ROWS, _CHARACTERS = 10, 200  # so that it fits in a comment

Fields = dict[str, str | None]


def render_summary(result: Evaluation | Comparison, passed: bool | None = None, reason: str = "") -> str:
    """`passed` and `reason` are a gate's, if there was one."""
    if isinstance(result, Evaluation):
        title, *lines = describe_evaluation(result)
        missed = [
            (row, each) for row, each in result.answers.items() if each.score is not None and each.score < 1
        ]
        missed.sort(key=lambda item: item[1].score or 0.0)
        rows = [
            _rows(
                "Lowest scores",
                [(row, {"output": each.outputs[0], "feedback": each.feedback}) for row, each in missed],
            )
        ]
    else:
        title, lines = describe_verdict(result), describe_evidence(result)
        rows = [
            _changed("Worse with B", result.details.pairs, -1),
            _changed("Better with B", result.details.pairs, 1),
        ]
    gate = "" if passed is None else f"**{'Passed' if passed else 'Failed'}:** {reason}"
    facts = (
        f"Model {_code(result.model)}, metric {_code(result.metric)}. Spent: {describe_usage(result.usage)}."
    )
    return "\n\n".join(filter(None, [f"### burnish: {title}", gate, *lines, facts, *rows])) + "\n"


def _changed(title: str, pairs: Sequence[Pair], sign: int) -> str:
    moved = [
        (pair.row, {"input": pair.input, "expected": pair.target, "A": old.outputs[0], "B": new.outputs[0]})
        for pair in pairs
        if (old := pair.before).score is not None
        and (new := pair.after).score is not None
        and (new.score - old.score) * sign > 0
    ]
    return _rows(title, sorted(moved, key=lambda item: item[0]))


def _rows(title: str, rows: Sequence[tuple[int, Fields]]) -> str:
    if not rows:
        return ""
    lines = []
    for number, fields in rows[:_ROWS]:
        lines += [f"- Row {number}", *(f"  - {name}: {_code(text)}" for name, text in fields.items() if text)]
    shown = f"{_ROWS} of " * (len(rows) > _ROWS) + count(len(rows), "row")
    return "\n".join([f"<details><summary>{title} ({shown})</summary>", "", *lines, "", "</details>"])


def _code(text: str) -> str:
    """A code span, in which nothing is markup, a link or a mention."""
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    text = f"{text[:_CHARACTERS]}…" if len(text) > _CHARACTERS else text
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
