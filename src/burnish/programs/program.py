"""What every program is. One evaluator scores them all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from burnish.core.messages import Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.programs.llm import Llm
from burnish.providers.backend import estimate_tokens


class Program(ABC):
    layout_rule: str = ""  # what a rewrite must keep for the program to work, as the optimizer is told it
    shots: Sequence[Row] = ()  # rows that it shows the model, and which therefore are not scored
    rows_a_call: int = 2  # rows at work for each call that the model takes at once, so that it never waits

    @abstractmethod
    async def __call__(self, prompts: Prompts, row: Row, llm: Llm) -> str:
        """The output for one row. Every call to the target goes through `llm`."""

    @abstractmethod
    def preview(self, prompts: Prompts, row: Row) -> Messages:
        """What it would ask first. This is for estimates and for the judge, so it calls nothing."""

    def length(self, prompts: Prompts, row: Row) -> int:
        """About how many tokens the target reads for this row."""
        return estimate_tokens(self.preview(prompts, row))

    def calls(self, prompts: Prompts, row: Row) -> int:
        """A guess at how many calls it makes for this row."""
        return 1 + len(row.follow_ups)

    @abstractmethod
    def fault(self, prompts: Prompts) -> str | None:
        """Why it cannot run with these prompts, if it cannot."""

    @abstractmethod
    def describe(self, prompts: Prompts) -> dict[str, object]:
        """The fields of a result that tell an export how these prompts are filled."""
