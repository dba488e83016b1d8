"""The default syntax: a name in single or double braces. Every other brace is text."""

import re
from collections.abc import Mapping
from functools import lru_cache

from burnish.task.template.syntaxes.syntax import Slot, Syntax, Variable, make_slot

_BRACED = re.compile(r"\{\{([^{}\n\"]{1,200})\}\}|\{([^{}\n\"]{1,200})\}")
_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


@lru_cache(maxsize=1024)
def slots(text: str) -> tuple[Slot, ...]:
    """All that is in braces and could be a placeholder, as `{Customer text}` could."""
    found = []
    for match in _BRACED.finditer(text):
        if name := (match[1] or match[2]).strip():
            found.append(make_slot(text, match.span(), (Variable((name,)),), verbatim=True))
    return tuple(found)


def looks_like_a_name(slot: Slot) -> bool:
    """Whether a reader would take this for a placeholder, even if no column is called so."""
    return bool(_NAME.fullmatch(slot.name))


class Plain(Syntax):
    name = "plain"
    title = "plain text"
    takes_values = False

    def slots(self, text: str) -> tuple[Slot, ...]:
        return slots(text)

    def fault(self, text: str) -> str | None:
        return None

    def render(self, text: str, values: Mapping[str, object]) -> str:
        """Substitute in one pass, so that braces in a value stay text. A name with no value stays too."""
        pieces = []
        position = 0
        for slot in slots(text):
            if slot.name in values:
                pieces += [text[position : slot.start], str(values[slot.name])]
                position = slot.end
        return "".join([*pieces, text[position:]])

    def escape(self, text: str) -> str | None:
        return None if any(map(looks_like_a_name, slots(text))) else text
