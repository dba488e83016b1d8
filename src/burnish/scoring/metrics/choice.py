"""The metric for multiple choice."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.choices import read_choice, read_options, target_letters
from burnish.scoring.answers.extract import bare
from burnish.scoring.metrics.metric import Metric, right_or_wrong, target_of, unusable
from burnish.scoring.metrics.targets import distinct_targets, labels_of
from burnish.task.settings import Settings


class Question(NamedTuple):
    right: str  # one letter, or several with commas
    letters: str  # all that could be meant as an option
    options: dict[str, str]


class MultipleChoice(Metric[Question]):
    name = "choice"
    rule = "It must pick the right option's letter."
    explains = False
    reads_letters = True
    reads_answer = True

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        super().__init__(rows, visible, settings)
        used = "".join(target_letters(target) or "" for target in distinct_targets(rows))
        self._last_letter = max("D" + used)
        letters = {label.upper() for label in labels_of(visible) if len(label) == 1}
        self.labels = tuple(sorted(letters.union(_options_of(visible[0]))))

    def expect(self, row: Row) -> Question:
        options = _options_of(row)
        target = target_of(row)
        by_text = {bare(text): letter for letter, text in options.items()}.get(bare(target))
        if by_text and ". " in target:  # `E. coli` is an option's text, and not option E
            right: str | None = by_text
        else:
            right = target_letters(target) or by_text
        if right is None:
            raise unusable(
                row, "is not an option's letter", "Write it like B or A,D, or use the metric label"
            )
        last = max(self._last_letter, *options, *right)
        return Question(right, ascii_uppercase[: ascii_uppercase.index(last) + 1], options)

    def grade(self, expected: Question, output: str) -> Score:
        answer = read_choice(output, expected.letters, expected.options, self.form)
        return right_or_wrong(answer == expected.right, answer, f"option {expected.right}")

    def instruction(self) -> str:
        return "Answer the following. Reply with only the letter of the right option."

    @staticmethod
    def class_of(target: str) -> str | None:
        letter = target.strip(" ()[].")
        return letter if len(letter) == 1 else None


def _options_of(row: Row) -> dict[str, str]:
    return dict(zip(ascii_uppercase, row.options, strict=False)) or read_options(row.input)
