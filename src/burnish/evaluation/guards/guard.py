"""What every guard is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck
from burnish.evaluation.outcome import Paired
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task


class Guard(ABC):
    """Something that a new prompt must not break, however well it scores.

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

    def held(self, detail: str) -> GuardCheck:
        return GuardCheck(name=self.name, held=True, detail=detail)

    def failed(self, detail: str) -> GuardCheck:
        return GuardCheck(name=self.name, held=False, detail=detail)
