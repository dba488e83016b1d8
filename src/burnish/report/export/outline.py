"""A result's messages as the model saw them, with gaps where a row's values went."""

import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, cast

from burnish.core.errors import InputError
from burnish.core.messages import Message, Messages, Speaker
from burnish.core.prompts import Prompts
from burnish.core.results import Optimization
from burnish.core.rows import Row
from burnish.data.columns import Columns
from burnish.data.rows import make_rows
from burnish.data.tables import DataTable, column_key
from burnish.programs.few_shot import FewShotProgram
from burnish.task.chat import prompts_of
from burnish.task.template import Template
from burnish.task.template.syntaxes import SYNTAXES

_CONSTANTS = ("true", "false", "none", "null", "not", "if")  # words of template languages


class Outline(NamedTuple):
    messages: list[tuple[Speaker, list[str]]]  # a role and its pieces: text, a column, text, and so on
    spelt: dict[str, str]  # each column that has a gap, and what the prompt calls it

    def write(self, text: Callable[[str], str], gap: Callable[[str], str]) -> list[dict[str, str]]:
        """The messages in a tool's own syntax."""
        written = []
        for role, pieces in self.messages:
            content = [gap(piece) if index % 2 else text(piece) for index, piece in enumerate(pieces)]
            written.append({"role": role, "content": "".join(content)})
        return written


def outline(result: Optimization, messages: list[dict[str, str]]) -> Outline:
    """Render a row of markers as a run renders its rows, so that an export cannot drift from the score."""
    prompts = prompts_of(read_messages(messages))
    syntax = SYNTAXES[result.template]
    named = {syntax.slots(spelling)[0]: column for spelling, column in result.placeholders.items()}
    target = next((column for column in named.values() if column not in result.inputs), None)
    template = Template(
        columns={slot.key: column for slot, column in named.items()},
        variables={syntax.slots(spelling)[0].key: value for spelling, value in result.variables.items()},
        target=column_key(target) if target else None,
        syntax=syntax,
    )
    template = replace(template, literal=_left_as_text(template, prompts))
    if named and result.appends_input:
        template = replace(
            template, unplaced=tuple(name for name in result.inputs if name not in named.values())
        )
    if target and not result.shots:
        raise InputError(
            "This few-shot template was cut to fit each row (context_tokens), so no one template gives what "
            "was scored. Export it with --format text, or run again without context_tokens."
        )
    shots = [Row(0, "", shot[target].strip(), shot) for shot in result.shots] if target else []
    program = FewShotProgram(template, shots=shots)  # which fills a plain template as a plain program does
    mark = secrets.token_hex(16)
    markers = {column: f"{mark}{column}{mark}" for column in result.inputs}
    [row] = make_rows(DataTable("", result.inputs, [markers], [1]), Columns(result.inputs, None))
    cut = [(message.role, message.text.split(mark)) for message in program.preview(prompts, row)]
    spelt = {column: slot.name for slot, column in reversed(named.items())}
    gaps = [column for _, pieces in cut for column in pieces[1::2]]
    return Outline(cut, {column: spelt.get(column, column) for column in gaps})


def read_messages(messages: list[dict[str, str]]) -> Messages:
    return tuple(Message(cast(Speaker, each["role"]), each["content"]) for each in messages)


def identifiers(names: Iterable[str]) -> list[str]:
    """A different name for each, which every template language takes for a variable."""
    found: list[str] = []
    for name in names:
        name = re.sub(r"\W+", "_", name).strip("_") or "input"
        name = f"_{name}" if name[0].isdigit() else name
        while name in found or name in _CONSTANTS:
            name += "_"
        found.append(name)
    return found


def _left_as_text(template: Template, prompts: Prompts) -> set[str]:
    """The placeholders that have no value. A tag that does more than print one is refused."""
    names = set()
    for text in prompts.values():
        filled = template.placeholders(text)
        for slot in template.names(text):
            if not slot.verbatim or (slot not in filled and len(slot.variables[0].path) > 1):
                raise InputError(
                    f"This format has nothing that does what {template.syntax.title}'s {slot.spelling:.60} "
                    "does. Export the template as it is, with --format text."
                )
            if slot not in filled:
                names.add(slot.key)
    return names
