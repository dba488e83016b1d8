"""What burnish needs to know of a template language."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from burnish.data.tables import column_key


class Variable(NamedTuple):
    """A value that a tag asks for."""

    path: tuple[str, ...]  # `guest.name` is ("guest", "name")
    optional: bool = False  # whether the template allows for its absence
    maybe_local: bool = False  # whether it may be a field of the item that a loop is at

    @property
    def name(self) -> str:
        return ".".join(self.path)


class Slot(NamedTuple):
    """One tag in a prompt: a placeholder, or a piece of logic such as `{% if vip %}`."""

    name: str  # of the first variable that it asks for; empty if it asks for none
    key: str  # the name, with case and spacing folded
    spelling: str  # with its braces
    start: int
    end: int
    variables: tuple[Variable, ...] = ()
    prints: bool = True  # whether it stands for text, as against logic or a comment
    verbatim: bool = True  # whether it prints one variable, unchanged
    within: tuple[int, ...] = ()  # the start of each block and branch that it is in, outermost first


def make_slot(
    text: str,
    span: tuple[int, int],
    variables: tuple[Variable, ...],
    *,
    prints: bool = True,
    verbatim: bool = False,
    within: tuple[int, ...] = (),
) -> Slot:
    """The slot for the tag at `span` of `text`."""
    start, end = span
    name = variables[0].name if variables else ""
    return Slot(name, column_key(name), text[start:end], start, end, variables, prints, verbatim, within)


class Syntax(ABC):
    name: str  # the value of the setting `template`
    title: str  # its name in a message
    takes_values = True  # whether it gets lists, objects and numbers as they are, and not as a cell's text

    @abstractmethod
    def slots(self, text: str) -> tuple[Slot, ...]:
        """The tags in order. The text may be a fragment, or broken, so this never raises."""

    @abstractmethod
    def fault(self, text: str) -> str | None:
        """Why the text cannot be rendered, if it cannot. Nothing in it is run to find out."""

    @abstractmethod
    def render(self, text: str, values: Mapping[str, object]) -> str:
        """The text with these values, by variable, in it."""

    @abstractmethod
    def escape(self, text: str) -> str | None:
        """A template that renders as just this text, or None if the language has no way to write it."""
