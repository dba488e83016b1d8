"""A user's own function of the prompt and the row, with whatever steps it takes inside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from burnish.core.messages import Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.data.nested import holds
from burnish.programs.llm import Llm
from burnish.programs.program import Program
from burnish.programs.template import TemplateProgram


@dataclass(frozen=True)
class PipelineProgram(Program):
    """The function is the model behind `llm`, so one call of it is journaled and budgeted as one call.

    Args:
        inner: Fills the prompt that the function gets.
    """

    inner: TemplateProgram

    @property
    def layout_rule(self) -> str:  # type: ignore[override]
        return self.inner.layout_rule

    @property
    def shots(self) -> Sequence[Row]:  # type: ignore[override]
        return self.inner.shots

    async def __call__(self, prompts: Prompts, row: Row, llm: Llm) -> str:
        return await self.inner(prompts, row, llm)

    def preview(self, prompts: Prompts, row: Row) -> Messages:
        """With a note for each text that the function adds, which a judge would else take for a blank."""
        template = self.inner.template
        notes = {
            name: f"[{name}: supplied by the application, and not shown here]" for name in template.own_names
        }
        noting = replace(
            template, variables={**template.variables, **notes}, literal=set(template.literal) - set(notes)
        )
        return replace(self.inner, template=noting).preview(prompts, row)

    def fault(self, prompts: Prompts) -> str | None:
        return self.inner.fault(prompts)

    def describe(self, prompts: Prompts) -> dict[str, object]:
        return self.inner.describe(prompts)


def pipeline_program(inner: TemplateProgram, target: str | None) -> Program:
    """The function gets the prompt as `inner` fills it, and all of the row but what holds the `target`."""

    def with_the_row(row: Row) -> dict[str, Any]:
        shown = [(name, cell) for name, cell in row.fields.items() if not (target and holds(name, target))]
        return {"row": tuple(shown)}

    return PipelineProgram(replace(inner, call_settings=with_the_row))
