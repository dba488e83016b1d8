"""A task's templates: what the names in them mean, filling them from a row, and what a rewrite must keep."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from burnish.data.nested import holds
from burnish.data.tables import column_key
from burnish.data.values import ABSENT, as_container, value_of
from burnish.task.template.inference import logic_marks
from burnish.task.template.syntaxes import PLAIN
from burnish.task.template.syntaxes.plain import looks_like_a_name, slots
from burnish.task.template.syntaxes.syntax import Slot, Syntax, Variable

__all__ = ["Slot", "Template", "slots"]

_WORDS_OF_A_RULE = 5  # a shorter line, such as a heading, may well stand in two places

Path = tuple[str, ...]


class _Sources(NamedTuple):
    """Where each variable of one text gets its value. It is worked out once, and used for every row."""

    fixed: dict[str, str]
    columns: dict[Path, str]
    reached_into: set[str]  # the names that some tag takes a field of
    targets: list[Path]
    takes_input: bool


@dataclass(frozen=True)
class Template:
    """What the names in a task's prompts mean. Every mapping is by folded name.

    Args:
        columns: The row's field for each name, which may be dotted.
        variables: The value of each name that is the same for all rows.
        literal: The names whose braces are text.
        target: The field that holds the right answer.
        syntax: The language of the prompts.
        own_names: Those that the user's own code fills. That code then renders the prompt, and burnish only
            fills the plain placeholders of the others.
        trims: Whether line breaks around a rendered message are dropped, as Prompty does.
        unplaced: Inputs that no placeholder takes, though others fill the system message. They follow the
            user message.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    literal: Collection[str] = ()
    target: str | None = None
    syntax: Syntax = PLAIN
    own_names: Collection[str] = ()
    trims: bool = False
    unplaced: tuple[str, ...] = ()
    _sources: dict[str, _Sources] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def renderer(self) -> Syntax:
        """The syntax by which burnish fills a text."""
        return PLAIN if self.own_names else self.syntax

    def names(self, text: str) -> list[Slot]:
        """The tags, and whatever else a reader would take for a placeholder. A rewrite must keep these."""
        found = self.syntax.slots(text)
        if self.syntax is not PLAIN:
            return list(found)
        return [slot for slot in found if looks_like_a_name(slot) or self._has_value(slot)]

    def placeholders(self, text: str) -> tuple[Slot, ...]:
        """The tags that take a column or a variable."""
        return tuple(slot for slot in self.syntax.slots(text) if self._has_value(slot))

    def inputs(self, text: str) -> list[Slot]:
        """The tags that take a column apart from the target, and all others in the same block of logic.

        So the text from the first to the last is a whole template.
        """
        found = self.syntax.slots(text)
        blocks = {_outermost(slot) for slot in found if self.input_columns(slot)}
        return [slot for slot in found if _outermost(slot) in blocks]

    def takes_input(self, text: str) -> bool:
        """Whether `inputs` would find any. This is quick enough to ask for every row."""
        return self._sources_of(text).takes_input

    def input_columns(self, slot: Slot) -> list[str]:
        """The fields of a row that a tag takes, apart from the target."""
        columns = map(self.column_of, slot.variables)
        return [column for column in columns if column and column_key(column) != self.target]

    def column_of(self, variable: Variable) -> str | None:
        """The innermost of the row's fields that a variable takes its value from."""
        root = column_key(variable.path[0])
        if root in self.variables or root in self.literal:
            return None
        return self.columns.get(column_key(variable.name)) or self.columns.get(root)

    def target_slots(self, text: str) -> list[Slot]:
        """The tags that would show the row's right answer, or a part of it."""
        return [slot for slot in self.syntax.slots(text) if any(map(self._shows_target, slot.variables))]

    def fill(self, text: str, fields: Mapping[str, str], target: str = "") -> str:
        """Render a text for one row. Braces in the row's own text stay text.

        Args:
            text: The template.
            fields: The row's.
            target: What the target's placeholder stands for. The row's own is never used.
        """
        rendered = self.renderer.render(text, self.values(text, fields, target))
        return rendered.strip("\n") if self.trims else rendered

    def values(self, text: str, fields: Mapping[str, str], target: str = "") -> dict[str, object]:
        """What `fill` hands to the template's library."""
        sources = self._sources_of(text)
        typed = self.renderer.takes_values
        values: dict[str, object] = {}
        for name, given in sources.fixed.items():
            values[name] = as_container(value_of({name: given}, name)) if typed else given
        for path, column in sources.columns.items():
            value = value_of(fields, column) if typed else fields[column]
            if len(path) == 1 and path[0] in sources.reached_into:
                value = as_container(value)
            if value is not ABSENT and (owner := _owner(values, path)) is not None:
                owner.setdefault(path[-1], value)
        for path in sources.targets:
            if (owner := _owner(values, path)) is not None:
                owner[path[-1]] = target
        return values

    def escape(self, text: str) -> str | None:
        """This text as it must be written to stand in a prompt, or None if it cannot be."""
        if self.syntax is PLAIN and (self.names(text) or logic_marks(text)):
            return None
        return self.syntax.escape(text)

    def respell(self, original: str, rewrite: str) -> str:
        """The rewrite, with each tag that differs only in case or spacing spelt as in the original."""
        known = {slot.spelling for slot in self.names(original)}
        spellings = {self._loosely(slot): slot.spelling for slot in self.names(original)}
        for slot in reversed(self.names(rewrite)):
            if slot.spelling not in known:
                spelling = spellings.get(self._loosely(slot), slot.spelling)
                rewrite = rewrite[: slot.start] + spelling + rewrite[slot.end :]
        return rewrite

    def difference(self, original: str, rewrite: str) -> str | None:
        """How a rewrite fails to be the same template, if it does: it must parse, and have the same tags."""
        if fault := self.syntax.fault(rewrite):
            return f"broke the template: {fault}"
        before = {self._identity(slot): slot for slot in self.names(original)}
        after = {self._identity(slot): slot for slot in self.names(rewrite)}
        for verb, has, lacks in (("invented", after, before), ("lost", before, after)):
            for identity, slot in has.items():
                if identity not in lacks:
                    return f"{verb} the {'placeholder' if slot.prints else 'tag'} {slot.spelling:.60}"
        if self.syntax is PLAIN:
            # `{{name}}` may be rendered by Jinja or Mustache in production, which would act on these.
            added = [mark for mark in logic_marks(rewrite) if mark not in original]
            return f"added template syntax: {added[0]:.60}" if added else None
        old, new = self._structure(original), self._structure(rewrite)
        for spelling, *_ in (old - new) + (new - old):
            return f"changed the logic around {spelling:.60}"
        conditional, always = self._lines(original)
        if freed := (conditional - always) & self._lines(rewrite)[1]:
            return f"took a line out of its block: {min(freed):.60}"
        return None

    def _has_value(self, slot: Slot) -> bool:
        for variable in slot.variables:
            root = column_key(variable.path[0])
            if self.column_of(variable) or (root in self.variables and root not in self.literal):
                return True
        return False

    def _shows_target(self, variable: Variable) -> bool:
        column = self.column_of(variable)
        if not (column and self.target) or variable.maybe_local:
            return False
        return holds(column, self.target) or holds(self.target, column)

    def _sources_of(self, text: str) -> _Sources:
        if text not in self._sources:
            self._sources[text] = self._find_sources(text)
        return self._sources[text]

    def _find_sources(self, text: str) -> _Sources:
        sources = _Sources({}, {}, set(), [], bool(self.inputs(text)))
        for slot in self.renderer.slots(text):
            for variable in slot.variables:
                root = variable.path[0]
                key = column_key(root)
                if key in self.literal:
                    sources.fixed[root] = slot.spelling
                elif key in self.variables:
                    sources.fixed[root] = self.variables[key]
                else:
                    self._add_columns(variable.path, sources)
        return sources

    def _add_columns(self, path: Path, sources: _Sources) -> None:
        """The outer value is passed whole, and then the inner one, in case the rows spell it otherwise."""
        if len(path) > 1:
            sources.reached_into.add(path[0])
        for each in (path[:1], path):
            column = self.columns.get(column_key(".".join(each)))
            if column and column_key(column) == self.target:
                sources.targets.append(each)
            elif column:
                sources.columns[each] = column

    def _identity(self, slot: Slot) -> str:
        return slot.key if self.syntax is PLAIN else slot.spelling

    def _loosely(self, slot: Slot) -> str:
        return slot.key if self.syntax is PLAIN else "".join(slot.spelling.casefold().split())

    def _lines(self, text: str) -> tuple[set[str], set[str]]:
        """The longer lines of wording: those within a block of logic, and those outside any."""
        inside: set[str] = set()
        outside: set[str] = set()
        position = 0
        for slot in self.syntax.slots(text):
            lines = inside if slot.within else outside
            lines.update(_longer_lines(text[position : slot.start]))
            position = slot.end
        return inside, outside | _longer_lines(text[position:])

    def _structure(self, text: str) -> Counter[tuple[Any, ...]]:
        """Each tag with the blocks that it is in. A placeholder that is repeated in a block counts once."""
        found = self.syntax.slots(text)
        spelling_at = {slot.start: slot.spelling for slot in found}
        empty = {
            slot.start
            for slot, following in pairwise(found)
            if slot.start in following.within and not following.prints
            if not text[slot.end : following.start].strip()
        }
        structure: Counter[tuple[Any, ...]] = Counter()
        for slot in found:
            blocks = tuple(spelling_at[start] for start in slot.within)
            place = (slot.spelling, blocks, slot.variables, slot.start in empty)
            structure[place] = 1 if slot.prints else structure[place] + 1
        return structure


class _Made(dict[Any, Any]):
    """An object that is made up from dotted columns. It answers to `items[0]` as to `items.0`."""

    def __missing__(self, key: object) -> Any:
        if isinstance(key, int):
            return self[str(key)]
        raise KeyError(key)


def _longer_lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if len(re.findall(r"\w+", line)) >= _WORDS_OF_A_RULE}


def _outermost(slot: Slot) -> int:
    return slot.within[0] if slot.within else slot.start


def _owner(values: dict[str, Any], path: Path) -> dict[str, Any] | None:
    """The object that holds the last step of a path, made if need be. None if another value is there."""
    for step in path[:-1]:
        values = values.setdefault(step, _Made())
        if not isinstance(values, dict):
            return None
    return values
