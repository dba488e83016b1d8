"""What all metrics share."""

from abc import abstractmethod
from collections.abc import Sequence

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.extract import bare, fold
from burnish.scoring.answers.form import find_form
from burnish.scoring.scorer import Scorer
from burnish.task.settings import Settings


class Metric[Expected](Scorer):
    """Compares an output with what the row's target calls for.

    Args:
        rows: All the task's rows.
        visible: Those that a search may see. Only these may decide what the optimizer is told.
        settings: The task's. Its prompt says in what form replies are to give their answer.
    """

    options: tuple[str, ...] = ()  # the settings that only this metric takes
    reads_letters: bool = False  # whether its answers are the letters of a question's options
    reads_answer: bool = False  # whether an output may hold no answer at all, as against a wrong one

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        prompt = f"{settings.system or ''}\n{settings.prompt or ''}"
        schema = settings.response_schema if isinstance(settings.response_schema, dict) else None
        self.form = find_form(prompt, schema, settings.target)

    @abstractmethod
    def expect(self, row: Row) -> Expected:
        """What the row's target calls for. Raises `InputError` if this metric cannot use the target."""

    @abstractmethod
    def grade(self, expected: Expected, output: str) -> Score: ...

    async def score(self, row: Row, output: str) -> Score:
        return self.grade(self.expect(row), output)

    def label_of(self, row: Row) -> str | None:
        label = self.class_of(row.target or "")
        return label and bare(label)

    @staticmethod
    def works_without_targets(settings: Settings) -> bool:
        return False

    @staticmethod
    def class_of(target: str) -> str | None:
        """The class that a target stands for, if this metric sorts rows into classes."""
        return None


def right_or_wrong(right: bool, answer: str | None, expected: str) -> Score:
    if right:
        return Score(1.0, answer, "Right.")
    if answer is None:
        return Score(0.0, None, f"No clear answer in the output. Expected {expected}.")
    return Score(0.0, answer, f"Expected {expected}, but got {quoted(answer)}.")


def target_of(row: Row) -> str:
    if row.target is None or not fold(row.target):
        raise InputError(f"Row {row.number} has no target. Fill it in or remove the row.")
    return row.target.strip()


def unusable(row: Row, cause: str, fix: str) -> InputError:
    return InputError(f"Row {row.number}: the target {quoted(target_of(row))} {cause}. {fix}.")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
