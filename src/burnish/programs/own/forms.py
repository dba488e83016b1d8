"""A prompt as a program sends it: runs of *wording*, with a *gap* wherever the program fills something in."""

import re
from collections.abc import Collection
from typing import NamedTuple

from burnish.task.template import Template
from burnish.task.template.syntaxes import PLAIN

_FRONT_MATTER = re.compile(r"\ufeff?(?:---[ \t\r]*\n[\w-]+:.*?\n---[ \t\r]*(?:\n|\Z))?", re.DOTALL)


class Gap(NamedTuple):
    """A placeholder, a block of logic, or several of them with no word between to show where each ends."""

    spelling: str
    start: int
    end: int
    column: str | None = None  # the row's field that a lone placeholder is named after


class Form(NamedTuple):
    wording: tuple[str, ...]  # before, between and after the gaps
    gaps: tuple[Gap, ...]

    def unescaped(self, template: Template) -> Form:
        """With its wording as a template library prints it: `{{` is one brace to `str.format`."""
        if template.syntax is PLAIN:
            wording = [run.replace("{{", "{").replace("}}", "}") for run in self.wording]
        else:  # the full stop keeps Jinja from dropping a last line break
            wording = [template.syntax.render(f"{run}.", {})[:-1] for run in self.wording]
        return Form(tuple(wording), self.gaps)


def split_front_matter(text: str) -> tuple[str, str]:
    """A Markdown file's YAML header, which a program may or may not send, and the trimmed rest."""
    header = _FRONT_MATTER.match(text)
    end = header.end() if header else 0
    return text[:end].removeprefix("\ufeff"), text[end:].strip()


def read_original(text: str, template: Template) -> Form:
    body = split_front_matter(text)[1]
    gaps: list[Gap] = []
    for gap in _tags(body, template):
        if gaps and not has_words(body[gaps[-1].end : gap.start]):
            start = gaps.pop().start
            gap = _gap(body, start, gap.end)
        gaps.append(gap)
    return _form(body, gaps)


def read_candidate(text: str, template: Template, original: Form) -> Form:
    """Tags that are one gap in the original are one here too, if they still stand together."""
    body = split_front_matter(text)[1].replace("\r\n", "\n")
    spellings = {gap.spelling for gap in original.gaps}
    gaps: list[Gap] = []
    for gap in _tags(body, template):
        if not gaps or gap.start >= gaps[-1].end:
            gaps.append(_longest_gap(body, gap, spellings))
    return _form(body, gaps)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _tags(body: str, template: Template) -> list[Gap]:
    """Each placeholder and each outermost block."""
    gaps: list[Gap] = []
    for slot in template.names(body):
        if slot.within:
            start = gaps.pop().start
            gaps.append(_gap(body, start, slot.end))
            continue
        # The dollar sign of `${name}` may be JavaScript's or a price's. Either way it moves with the value.
        start = slot.start - body.endswith("$", 0, slot.start)
        column = template.column_of(slot.variables[0]) if slot.verbatim and slot.variables else None
        gaps.append(_gap(body, start, slot.end, column))
    return gaps


def _longest_gap(body: str, tag: Gap, spellings: Collection[str]) -> Gap:
    length = max((len(each) for each in spellings if body.startswith(each, tag.start)), default=0)
    return _gap(body, tag.start, max(tag.end, tag.start + length))


def _gap(body: str, start: int, end: int, column: str | None = None) -> Gap:
    return Gap(body[start:end].replace("\r\n", "\n"), start, end, column)


def _form(body: str, gaps: list[Gap]) -> Form:
    starts = [0, *(gap.end for gap in gaps)]
    ends = [*(gap.start for gap in gaps), len(body)]
    return Form(tuple(body[start:end] for start, end in zip(starts, ends, strict=True)), tuple(gaps))
