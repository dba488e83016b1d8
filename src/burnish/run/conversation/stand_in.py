"""Lets the target answer a rewritten conversation, while the scorer sees the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass

from burnish.core.messages import Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.programs.llm import Llm
from burnish.programs.program import Program


@dataclass(frozen=True)
class StandIn(Program):
    """Runs a program on another row than the one that it is given.

    Attributes:
        program: What is run.
        sent: For a row as the user asked it, the one that takes its place.
    """

    program: Program
    sent: Mapping[Row, Row]

    async def __call__(self, prompts: Prompts, row: Row, llm: Llm) -> str:
        return await self.program(prompts, self.sent.get(row, row), llm)

    def preview(self, prompts: Prompts, row: Row) -> Messages:
        return self.program.preview(prompts, self.sent.get(row, row))

    def fault(self, prompts: Prompts) -> str | None:
        return self.program.fault(prompts)

    def describe(self, prompts: Prompts) -> dict[str, object]:
        return self.program.describe(prompts)
