"""A user's own function of the prompt and the row, with whatever steps it takes inside."""

from dataclasses import replace
from typing import Any

from burnish.core.rows import Row
from burnish.programs.template import TemplateProgram


def pipeline_program(template: TemplateProgram, target_column: str | None) -> TemplateProgram:
    """The function is the model behind `llm`, so one call of it is journaled and budgeted as one call.

    It gets the prompt as `template` fills it, and all of the row but its right answer.
    """

    def with_the_row(row: Row) -> dict[str, Any]:
        return {"row": tuple(field for field in row.fields.items() if field[0] != target_column)}

    return replace(template, call_settings=with_the_row)
