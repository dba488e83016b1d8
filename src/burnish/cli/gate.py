"""Passing or failing a build on a result."""

from typing import NamedTuple

from burnish.cli.terminal import Terminal
from burnish.core.errors import BurnishError
from burnish.core.results import Comparison, Evaluation
from burnish.data.files import expand_user
from burnish.report.export.summary import render_summary
from burnish.report.phrases import is_worse


class Gate(NamedTuple):
    passed: bool
    reason: str


def at_least(result: Evaluation, least: float) -> Gate:
    """A row that could not be scored counts as wrong, so that an outage cannot pass a build."""
    score = result.score * result.rows / (result.rows + result.unscored)
    passed = round(score, 12) >= least
    counting = " with the unscored rows as wrong" if result.unscored else ""
    relation = "not under" if passed else "under"
    return Gate(passed, f"the score, {score * 100:g}%{counting}, is {relation} {least * 100:g}%.")


def not_worse(result: Comparison) -> Gate:
    if result.verdict == "untested":
        return Gate(False, "the prompts could not be compared.")
    if is_worse(result):
        return Gate(False, "B is worse than A, beyond chance.")
    if failed := [check.name for check in result.guards if not check.held]:
        return Gate(
            False, f"B fails the guard {' and '.join(failed)}. If you mean to change that, see --skip-guard."
        )
    return Gate(True, "B is not shown to be worse than A.")


def conclude(result: Evaluation | Comparison, gate: Gate | None, summary: str | None) -> None:
    if summary:  # added to, since a CI job's steps share one such file
        passed, reason = gate or (None, "")
        with expand_user(summary).open("a", encoding="utf-8") as file:
            file.write(f"\n{render_summary(result, passed, reason)}")
    if gate and not gate.passed:
        raise BurnishError(f"Failed: {gate.reason}")
    if gate:
        Terminal(stderr=True).say(f"Passed: {gate.reason}", "green")
