"""Placeholders: finding them in a prompt, and filling them from a row."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from burnish.data.tables import column_key

_BRACED = re.compile(r"\{\{([^{}\n\"]{1,200})\}\}|\{([^{}\n\"]{1,200})\}")


class Slot(NamedTuple):
    """Something in braces that could be a placeholder."""

    name: str
    key: str  # the name, with case and spacing folded
    spelling: str  # with its braces
    start: int
    end: int


@lru_cache(maxsize=1024)
def slots(text: str) -> tuple[Slot, ...]:
    found = ((match, (match[1] or match[2]).strip()) for match in _BRACED.finditer(text))
    return tuple(Slot(name, column_key(name), match[0], *match.span()) for match, name in found if name)


@dataclass(frozen=True)
class Template:
    """What the names in a task's prompts mean. Every mapping is by folded name."""

    columns: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    literal: Collection[str] = ()  # names whose braces are text
    target: str | None = None
    _found: dict[str, tuple[Slot, ...]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def placeholders(self, text: str) -> tuple[Slot, ...]:
        if text not in self._found:  # every row asks again
            known = {*self.variables, *self.columns}.difference(self.literal)
            self._found[text] = tuple(slot for slot in slots(text) if slot.key in known)
        return self._found[text]

    def inputs(self, text: str) -> list[Slot]:
        """The placeholders that take a column of the row, apart from the target."""
        return [slot for slot in self.placeholders(text) if slot.key not in (*self.variables, self.target)]

    def names(self, text: str) -> list[Slot]:
        """The placeholders, and whatever else a reader would take for one. A rewrite must keep these."""
        placeholders = set(self.placeholders(text))
        return [slot for slot in slots(text) if slot in placeholders or slot.name.isidentifier()]

    def fill(self, text: str, fields: Mapping[str, str], target: str = "") -> str:
        """Substitute in one pass, so that braces in a row's text stay text."""
        pieces: list[str] = []
        position = 0
        for slot in self.placeholders(text):
            if slot.key in self.variables:
                value = self.variables[slot.key]
            else:
                value = target if slot.key == self.target else fields[self.columns[slot.key]]
            pieces += (text[position : slot.start], value)
            position = slot.end
        return "".join((*pieces, text[position:]))

    def target_slots(self, text: str) -> list[Slot]:
        """The placeholders that would take the row's right answer."""
        return [slot for slot in self.placeholders(text) if slot.key == self.target]
