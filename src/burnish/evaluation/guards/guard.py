"""What every guard is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck
from burnish.core.rows import Row
from burnish.evaluation.outcome import Paired
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task


class Guard(ABC):
    """Something that a new prompt must not break, however well it scores.

    Only `check` is needed. The other methods let a guard steer a search towards a prompt that passes.

    Args:
        task: With the original prompts, and only the rows that a search may see.
        scorer: What reads the task's answers.
    """

    name: str

    def __init__(self, task: Task, scorer: Scorer) -> None:
        self.task = task
        self.scorer = scorer

    @abstractmethod
    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        """Whether it held, on rows that the original and `prompts` have both met. None: it does not apply."""

    def mend(self, prompts: Prompts) -> Prompts:
        """A proposal with whatever this guard can put right in its text, before it costs a call."""
        return prompts

    def fault(self, prompts: Prompts) -> str | None:
        """Why a proposal fails by its text alone, if it does."""
        return None

    def objection(self, prompts: Prompts, pairs: Sequence[Paired]) -> str | None:
        """Why a candidate may not lead. A search has few rows, so it may act on less than a verdict needs."""
        check = self.check(prompts, pairs)
        return check.detail if check and not check.held else None

    def rows_to_try(self, pairs: Sequence[Paired], unmet: Sequence[Row]) -> list[Row]:
        """Those of the `unmet` search rows that would settle a doubt which `pairs` raise."""
        return []

    def experiments(self, prompts: Prompts) -> list[Prompts]:
        """Versions of these prompts that fail this guard, but would pass if they did clearly better."""
        return []

    def allow(self, experiment: Prompts) -> None:  # noqa: B027
        """Told that one of its experiments did clearly better."""

    def quoted_rows(self, prompts: Prompts) -> list[int]:
        """The numbers of the rows that it finds quoted in these prompts."""
        return []

    def held(self, detail: str, *, notable: bool = False) -> GuardCheck:
        return GuardCheck(name=self.name, held=True, detail=detail, notable=notable)

    def failed(self, detail: str) -> GuardCheck:
        return GuardCheck(name=self.name, held=False, detail=detail)
