"""The metric for one label out of a few."""

from collections.abc import Sequence

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.extract import bare
from burnish.scoring.answers.labels import LabelReader
from burnish.scoring.metrics.metric import Metric, quoted, right_or_wrong, target_of
from burnish.scoring.metrics.targets import labels_of
from burnish.task.settings import Settings


class Label(Metric[str]):
    name = "label"
    rule = "It must commit to the one right label."
    explains = False
    reads_answer = True

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        super().__init__(rows, visible, settings)
        self.labels = self.named_labels = labels_of(visible)
        self._reader = LabelReader(labels_of(rows), self.form)

    def expect(self, row: Row) -> str:
        return target_of(row)

    def grade(self, expected: str, output: str) -> Score:
        answer = self._reader.read(output)
        right = bare(answer or "") == bare(expected)
        return right_or_wrong(right, answer, f"the one label {quoted(expected)}")

    def instruction(self) -> str:
        return f"Classify the following. Reply with only one of: {', '.join(self.labels)}."

    @staticmethod
    def class_of(target: str) -> str | None:
        return target.strip().removesuffix(".") or target.strip()
