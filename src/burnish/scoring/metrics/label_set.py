"""The metric for rows that may have several labels."""

from collections.abc import Sequence

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.extract import bare
from burnish.scoring.answers.label_sets import LabelSetReader, listed_items
from burnish.scoring.metrics.metric import Metric, quoted, right_or_wrong, unusable
from burnish.scoring.metrics.targets import distinct_labels, parsed
from burnish.task.settings import Settings


class SetF1(Metric[list[str]]):
    """The F1 of a reply's labels and the row's. An empty target means that no label applies."""

    name = "set"
    rule = "It must list all the labels that apply. Missing and extra ones cost."
    reads_answer = True

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        super().__init__(rows, visible, settings)
        self.named_labels = self._labels_in(visible)
        self._reader = LabelSetReader(self._labels_in(rows), self.form)

    def expect(self, row: Row) -> list[str]:
        value = parsed(row.target or "")
        is_nested = isinstance(value, list) and any(isinstance(item, dict | list) for item in value)
        if isinstance(value, dict) or is_nested:
            raise unusable(row, "is not a list of labels", 'Write it like ["a", "b"], or use the metric json')
        return listed_items(row.target or "")

    def grade(self, expected: list[str], output: str) -> Score:
        read = self._reader.read(output)
        wanted = {bare(label): label for label in expected}
        if read is None:
            return right_or_wrong(False, None, f"the labels {quoted(', '.join(expected) or 'none')}")
        given = {bare(label): label for label in sorted(read)}
        answer = ", ".join(given.values()) or "none"
        missing = [label for key, label in wanted.items() if key not in given]
        extra = [label for key, label in given.items() if key not in wanted]
        criteria = tuple((f"label {key}", float(key in given)) for key in wanted)
        if not (missing or extra):
            return Score(1.0, answer, "Right.", criteria)
        faults = [
            f"{title}: {quoted(', '.join(labels))}."
            for title, labels in (("Missing", missing), ("Should not be there", extra))
            if labels
        ]
        shared = len(wanted) - len(missing)
        return Score(2 * shared / (len(wanted) + len(given)), answer, " ".join(faults), criteria)

    def instruction(self) -> str:
        labels = ", ".join(self.named_labels)
        return f"Reply with only a JSON list of all the labels that apply to the following, from: {labels}."

    def _labels_in(self, rows: Sequence[Row]) -> tuple[str, ...]:
        return distinct_labels(label for row in rows for label in self.expect(row))
