"""The metric for one number."""

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.quantities import Quantity, read_number, target_number
from burnish.scoring.metrics.metric import Metric, right_or_wrong, target_of, unusable


class Number(Metric[Quantity]):
    name = "number"
    rule = "Its final number must be the right one."
    explains = False
    reads_answer = True

    def expect(self, row: Row) -> Quantity:
        target = target_number(target_of(row))
        if target is None:
            raise unusable(row, "is not one number", "Write it like 1234.5, or use another metric")
        return target

    def grade(self, expected: Quantity, output: str) -> Score:
        answer, wanted = read_number(output), f"the number {expected.text}"
        if answer is None:
            return right_or_wrong(False, None, wanted)
        return right_or_wrong(answer.equals(expected), answer.text, wanted)

    def instruction(self) -> str:
        return "Answer the following. Reply with only the number."
