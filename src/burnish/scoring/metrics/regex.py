"""The metric that matches a regular expression: each row's target, or one `pattern` for all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.extract import fold
from burnish.scoring.answers.thinking import final_text
from burnish.scoring.metrics.metric import Metric, quoted, right_or_wrong, target_of
from burnish.task.settings import Settings


class Wanted(NamedTuple):
    regex: re.Pattern[str]
    captured: str | None  # what its first group must hold; None: any match will do


class Regex(Metric[Wanted]):
    name = "regex"
    rule = "It must match a regular expression."
    options = ("pattern",)

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        super().__init__(rows, visible, settings)
        self._for_all = None if settings.pattern is None else _compiled(settings.pattern, "The pattern")

    @staticmethod
    def works_without_targets(settings: Settings) -> bool:
        return settings.pattern is not None

    def expect(self, row: Row) -> Wanted:
        if self._for_all is None:
            return Wanted(_compiled(target_of(row), f"Row {row.number}: the target"), None)
        return Wanted(self._for_all, (row.target or "").strip() or None)

    def grade(self, expected: Wanted, output: str) -> Score:
        regex, captured = expected
        text = final_text(output)
        match = regex.search(text)
        if captured is None:
            if match:
                return Score(1.0, match[0], "Right.")
            return Score(0.0, text or None, f"The output should match {regex.pattern}")
        if not match:
            return Score(0.0, None, f"The output should match {regex.pattern} and give {quoted(captured)}.")
        answer = next((group for group in match.groups() if group is not None), match[0])
        return right_or_wrong(fold(answer) == fold(captured), answer, quoted(captured))


def _compiled(pattern: str, what: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(
            f"{what} {quoted(pattern)} is not a regular expression: {error}. "
            "Put a backslash before a character that is meant as text."
        ) from None
