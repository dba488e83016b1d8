"""A result's messages as the model saw them, with gaps where a row's values went."""

import re
import secrets
from collections.abc import Callable, Iterable
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.core.messages import Message, Speaker
from burnish.core.prompts import Prompts
from burnish.core.results import Optimization
from burnish.core.rows import Row
from burnish.data.columns import Columns, make_rows
from burnish.data.tables import DataTable, column_key
from burnish.programs.few_shot import FewShotProgram
from burnish.task.chat import chat_prompts
from burnish.task.template import Template, slots

_CONSTANTS = ("true", "false", "none", "null", "not", "if")  # words of template languages


class Outline(NamedTuple):
    messages: list[tuple[Speaker, list[str]]]  # a role and its pieces: text, a column, text, and so on
    spelt: dict[str, str]  # each column that has a gap, and what the prompt calls it

    def write(self, text: Callable[[str], str], gap: Callable[[str], str]) -> list[dict[str, str]]:
        """The messages in a tool's own syntax."""
        return [
            {"role": role, "content": "".join((text, gap)[i % 2](piece) for i, piece in enumerate(pieces))}
            for role, pieces in self.messages
        ]


def outline(result: Optimization, messages: list[dict[str, str]]) -> Outline:
    """Render a row of markers as a run renders its rows, so that an export cannot drift from the score."""
    named = {slots(spelling)[0]: column for spelling, column in result.placeholders.items()}
    target = next((column for column in named.values() if column not in result.inputs), None)
    if result.few_shot and not result.shots:
        raise InputError(
            "This few-shot template was cut to fit each row (context_tokens), so no one template gives what "
            "was scored. Export it with --format text, or run again without context_tokens."
        )
    template = Template(
        columns={slot.key: column for slot, column in named.items()},
        variables={slots(spelling)[0].key: value for spelling, value in result.variables.items()},
        target=column_key(target) if target else None,
    )
    shots = [Row(0, "", shot[target].strip(), shot) for shot in result.shots] if target else []
    program = FewShotProgram(template, shots=shots)  # which fills a plain template as a plain program does
    mark = secrets.token_hex(16)
    markers = {column: f"{mark}{column}{mark}" for column in result.inputs}
    [row] = make_rows(DataTable("", result.inputs, [markers], [1]), Columns(result.inputs, None))
    cut = [(message.role, message.text.split(mark)) for message in program.preview(_prompt(messages), row)]
    spelt = {column: slot.name for slot, column in reversed(named.items())}
    return Outline(cut, {column: spelt.get(column, column) for _, pieces in cut for column in pieces[1::2]})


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


def _prompt(messages: list[dict[str, str]]) -> Prompts:
    turns = [Message(each["role"], each["content"]) for each in messages]  # type: ignore[arg-type]
    system = turns.pop(0).text if turns and turns[0].role == "system" else ""
    user = turns.pop().text if turns and turns[-1].role == "user" else ""
    return chat_prompts(user, system, tuple(turns))
