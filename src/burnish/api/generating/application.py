"""A prompt that has no rows yet, and what a row must hold to fill it."""

from dataclasses import dataclass
from typing import Any

from burnish.core.errors import InputError
from burnish.core.prompts import Prompts
from burnish.data.tables import DataTable, column_key
from burnish.task.chat import messages_of
from burnish.task.settings import Settings
from burnish.task.template.binding import choose_syntax
from burnish.task.template.syntaxes import PLAIN
from burnish.task.template.syntaxes.plain import looks_like_a_name
from burnish.task.template.syntaxes.syntax import Slot
from burnish.task.written import read_written

INPUT = "input"  # the column of the user's message, where no placeholder stands for that


@dataclass(frozen=True)
class Application:
    settings: Settings
    prompts: Prompts
    placeholders: tuple[str, ...] = ()  # that a row fills
    structured: bool = False  # whether the template has logic, so that a value may be more than text

    @property
    def takes_a_message(self) -> bool:
        """Whether a row needs a message of the user's, apart from the placeholders."""
        return not (self.placeholders and self.settings.prompt)

    @property
    def columns(self) -> tuple[str, ...]:
        return (
            tuple(dict.fromkeys([*self.placeholders, INPUT])) if self.takes_a_message else self.placeholders
        )

    def described(self) -> dict[str, Any]:
        """The values that every request to the writer takes."""
        wanted = [f"the value of the placeholder {name}" for name in self.placeholders]
        if self.takes_a_message:
            wanted.append(f"the user's message that follows the prompt ({INPUT})")
        messages = messages_of(self.prompts)
        return {
            "prompt": "\n\n".join(f"[{message.role}]\n{message.text}" for message in messages),
            "variables": self.settings.var,
            "requirements": self.settings.requirements,
            "wanted": ", and ".join(wanted),
            "structured": self.structured,
        }


def read_application(settings: Settings) -> Application:
    """With no columns to go by, every name in braces is a placeholder, unless it is a --var or --literal."""
    written = read_written(settings)
    prompts = written.prompts
    if not any(prompts.values()):
        raise InputError("--generate writes inputs for a prompt. Pass --prompt-file or --system-file.")
    braced = tuple(
        slot.name for text in prompts.values() for slot in PLAIN.slots(text) if looks_like_a_name(slot)
    )
    no_rows = DataTable("the prompt", braced, [], [])
    settings = written.settings(no_rows)
    syntax = choose_syntax(prompts, no_rows, settings)
    slots: list[Slot] = [slot for text in prompts.values() for slot in syntax.slots(text)]
    if syntax is PLAIN:
        slots = list(filter(looks_like_a_name, slots))

    fixed = {column_key(name.strip("{} ")) for name in (*settings.var, *settings.literal)}
    names: dict[str, str] = {}
    structured = False
    for slot in slots:
        for variable in slot.variables:
            key = column_key(variable.path[0])
            if key not in fixed and not variable.maybe_local:
                names.setdefault(key, variable.path[0])
                structured = structured or not slot.verbatim or len(variable.path) > 1
    return Application(settings, prompts, tuple(names.values()), structured)
