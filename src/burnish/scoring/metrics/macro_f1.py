"""The metric under which a rare label counts as much as any. `evaluation/macro_f1.py` averages it."""

import json
from collections.abc import Sequence
from dataclasses import replace

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.data.values import ABSENT, dig
from burnish.scoring.answers.extract import bare, read_json
from burnish.scoring.metrics.label import Label
from burnish.scoring.metrics.metric import quoted, right_or_wrong, target_of, unusable
from burnish.scoring.metrics.targets import parsed
from burnish.task.settings import Settings


class MacroF1(Label):
    """Reads a label, as `label` does; or with `field`, that field of a JSON reply."""

    name = "macro-f1"
    rule = "It must give the right label. A rare label counts as much as a common one."
    options = ("field",)
    averaged_by_label = True

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        self._field = settings.field
        super().__init__(self._relabelled(rows), self._relabelled(visible), settings)

    def expect(self, row: Row) -> str:
        target = target_of(row)
        if not isinstance(value := parsed(target), dict):
            return target
        if not self._field:
            raise unusable(row, "is a JSON object", "Name the field that holds the label with --field")
        if (label := _dig(value, self._field)) is None:
            raise unusable(row, f"has no value in the field {self._field!r}", "Fill it in or remove the row")
        return label

    def grade(self, expected: str, output: str) -> Score:
        if not self._field:
            return super().grade(expected, output)
        found = read_json(output, dict)
        answer = _dig(found[0], self._field) if found else None
        return right_or_wrong(
            bare(answer or "") == bare(expected), answer, f"{quoted(expected)} in the field {self._field}"
        )

    def label_of(self, row: Row) -> str:
        return bare(self.expect(row))

    def instruction(self) -> str:
        if not self._field:
            return super().instruction()
        labels = ", ".join(self.labels)
        return f"Classify the following. Reply with only JSON whose {self._field} is one of: {labels}."

    @staticmethod
    def class_of(target: str) -> str | None:
        return None if isinstance(parsed(target), dict) else Label.class_of(target)

    def _relabelled(self, rows: Sequence[Row]) -> list[Row]:
        return [replace(row, target=self.expect(row)) for row in rows]


def _dig(value: object, path: str) -> str | None:
    """The value at a dotted path, as text."""
    value = dig(value, path.split("."))
    if value is ABSENT or value is None or isinstance(value, dict | list):
        return None
    return value if isinstance(value, str) else json.dumps(value)
