"""The metric for one number."""

from typing import NamedTuple

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.quantities import Quantity, read_number, target_number
from burnish.scoring.metrics.metric import Metric, right_or_wrong, target_of, unusable


class Problem(NamedTuple):
    question: str
    result: Quantity


class Number(Metric[Problem]):
    name = "number"
    rule = "Its final number must be the right one."
    explains = False
    reads_answer = True

    def expect(self, row: Row) -> Problem:
        target = target_number(target_of(row))
        if target is None:
            raise unusable(row, "is not one number", "Write it like 1234.5, or use another metric")
        return Problem(row.input, target)

    def grade(self, expected: Problem, output: str) -> Score:
        answer = read_number(output, self.form, expected.question)
        wanted = f"the number {expected.result.text}"
        if answer is None:
            return right_or_wrong(False, None, wanted)
        return right_or_wrong(answer.equals(expected.result), answer.text, wanted)

    def instruction(self) -> str:
        return "Answer the following. Reply with only the number."
