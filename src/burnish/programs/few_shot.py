"""A template that names the target after its inputs. That stretch repeats for each shot, then for the row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from burnish.core.messages import Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.data.tables import column_key
from burnish.programs.llm import Llm
from burnish.programs.template import TemplateProgram
from burnish.task.chat import USER
from burnish.task.template import Template


class FewShotPieces(NamedTuple):
    header: str
    item: str  # from the first input's line to the target
    footer: str


def few_shot_pieces(template: Template, text: str) -> FewShotPieces | None:
    """None if the text is not a few-shot template."""
    inputs = template.inputs(text)
    targets = template.target_slots(text)
    if not inputs or len(targets) != 1 or targets[0].start < inputs[-1].start:
        return None
    column = template.column_of(targets[0].variables[0]) or ""
    if not targets[0].prints or column_key(column) != template.target:
        return None
    start = text.rfind("\n", 0, inputs[0].start) + 1
    end = targets[0].end
    pieces = FewShotPieces(text[:start], text[start:end], text[end:].strip())
    cuts_a_block = any(map(template.syntax.fault, pieces))
    return None if cuts_a_block else pieces


@dataclass(frozen=True)
class FewShotProgram(TemplateProgram):
    shots: Sequence[Row] = ()
    context_tokens: int | None = None  # whole shots are dropped, oldest first, until a call fits in this

    layout_rule = (
        "The lines from the first placeholder to the last are repeated for each solved example, "
        "so the answer's placeholder must come last."
    )

    def preview(self, prompts: Prompts, row: Row) -> Messages:
        return self._with_shots(self.shots, prompts, row)

    def fault(self, prompts: Prompts) -> str | None:
        if few_shot_pieces(self.template, prompts[USER]):
            prompts = prompts.with_text(USER, "")  # there the target is in its right place
        return super().fault(prompts)

    def describe(self, prompts: Prompts) -> dict[str, object]:
        # Where shots are dropped to fit, their number varies by row, so none can be exported.
        shots = () if self.context_tokens else self.shots
        template = self.template
        inputs = [slot for text in prompts.values() for slot in template.inputs(text)]
        columns = [column for slot in inputs for column in template.input_columns(slot)]
        targets = [template.column_of(slot.variables[0]) for slot in template.target_slots(prompts[USER])]
        exported = [
            {name: shot.fields[name] for name in columns} | dict.fromkeys(targets, shot.target or "")
            for shot in shots
        ]
        return super().describe(prompts) | {"few_shot": True, "shots": exported}

    async def _opening(self, prompts: Prompts, row: Row, llm: Llm) -> Messages:
        for dropped in range(len(self.shots) + 1):
            messages = self._with_shots(self.shots[dropped:], prompts, row)
            if not self.context_tokens or await llm.count_tokens(messages) < self.context_tokens:
                break
        return messages

    def _with_shots(self, shots: Sequence[Row], prompts: Prompts, row: Row) -> Messages:
        pieces = few_shot_pieces(self.template, prompts[USER])
        fill = self.template.fill
        if pieces is None:  # `compare` may set a plain prompt against a few-shot one
            return super().preview(prompts, row)
        blocks = [fill(pieces.item, shot.fields, shot.target or "") for shot in shots]
        if pieces.footer:
            blocks.append(fill(pieces.footer, row.fields))
        blocks.append(fill(pieces.item, row.fields).rstrip(" "))
        heading = pieces.header.rstrip("\n")  # apart, since Jinja drops a line break at the end of a text
        header = fill(heading, row.fields) + pieces.header[len(heading) :]
        return self._ending_in(header + "\n\n".join(blocks), prompts, row)
