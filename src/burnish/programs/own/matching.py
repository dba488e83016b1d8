"""Finds a program's prompts in the calls that it makes, and puts the candidates in their place."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from burnish.core.messages import Message, Part, ToolResult
from burnish.core.prompts import Prompts
from burnish.programs.call import Call
from burnish.programs.own.forms import Form, has_words, read_candidate, read_original, split_front_matter
from burnish.programs.own.pattern import Found, Pattern, starts_line
from burnish.task.template import Template
from burnish.task.template.syntaxes import PLAIN

Rewrite = Callable[[str], str]


class _Replacement(NamedTuple):
    name: str
    pattern: Pattern
    original: Form
    candidate: Form | None  # None where it is the original


_Hit = tuple[_Replacement, Found]


class Swap:
    """Replaces each original text by its candidate, which must have passed `swap_fault`."""

    def __init__(self, originals: Prompts, candidates: Prompts, template: Template) -> None:
        self._names = tuple(originals)
        self._replacements: list[_Replacement] = []
        for name, original in originals.items():
            self._replacements += _replacements(name, original, candidates[name], template)

    def apply(self, call: Call, fields: Mapping[str, str] | None = None) -> tuple[Call, tuple[str, ...]]:
        """The call with the candidates in it, and the names of the prompts that it holds.

        Args:
            call: As the program made it.
            fields: The row's. They show where a value ends, even one that quotes a prompt.
        """
        names: set[str] = set()

        def rewrite(text: str) -> str:
            hits = self._scan(text, fields or {})
            names.update(replacement.name for replacement, _ in hits)
            return _substitute(text, hits)

        swapped = replace(
            call,
            messages=tuple(_in_message(message, rewrite) for message in call.messages),
            tools=_in_json(call.tools, rewrite),
            schema=_in_json(call.schema, rewrite),
        )
        return swapped, tuple(name for name in self._names if name in names)

    def _scan(self, text: str, fields: Mapping[str, str]) -> list[_Hit]:
        """From left to right, so that nothing is looked for within a prompt that was found, or its values."""
        hits: list[_Hit] = []
        ahead = [
            (each, found) for each in self._replacements if (found := each.pattern.search(text, 0, fields))
        ]
        while ahead:
            hit = min(ahead, key=lambda hit: (hit[1].start, -hit[0].pattern.size))
            replacement, found = hit
            if found.open_start:
                while hits and not starts_line(text, hits[-1][1].start):
                    hits.pop()  # it was a part of this value
            if not (hits and _is_within_last_value(text, hit, hits)):
                hits.append(hit)
            waiting, ahead = ahead, []
            for replacement, later in waiting:
                if later.start >= found.end:
                    ahead.append((replacement, later))
                elif again := replacement.pattern.search(text, found.end, fields):
                    ahead.append((replacement, again))
        return hits


def swap_fault(original: str, candidate: str, template: Template) -> str | None:
    """Why a swap would not send what the program would make of this candidate, if it would not."""
    header, body = split_front_matter(candidate)
    if header.split() != split_front_matter(original)[0].split():
        return "changed the front matter"
    if fault := template.syntax.fault(body):
        return f"broke the template: {fault}"
    form = read_original(original, template)
    rewritten = read_candidate(candidate, template, form)
    if template.syntax is PLAIN and _may_be_formatted(form) and _has_braces(rewritten):
        return "added a brace, which would break a program that fills the prompt by str.format"
    old = [gap.spelling for gap in form.gaps]
    new = [gap.spelling for gap in rewritten.gaps]
    for spelling in old:
        if spelling not in new:
            return f"did not keep {spelling!r:.80} exactly as it is"
    for spelling in new:
        if spelling not in old:
            return f"added {spelling!r:.80}, which the program gives no value"
    return None


def _may_be_formatted(form: Form) -> bool:
    """Whether it has a placeholder such as `{name}`, and no other brace to show how braces are written."""
    return not _has_braces(form) and any(re.match(r"\{\w", gap.spelling) for gap in form.gaps)


def _has_braces(form: Form) -> bool:
    return any("{" in run or "}" in run for run in form.wording)


def _replacements(name: str, original: str, candidate: str, template: Template) -> list[_Replacement]:
    """One for each way in which the program may treat escaped braces, the likelier first."""
    old = read_original(original, template)
    if not any(map(has_words, old.wording)):
        return []
    new = read_candidate(candidate, template, old)
    readings = [(old, new), (old.unescaped(template), new.unescaped(template))]
    if template.syntax is not PLAIN:
        readings.reverse()
    if readings[0][0] == readings[1][0]:
        readings.pop()
    changed = candidate != original
    return [_Replacement(name, Pattern(old), old, new if changed else None) for old, new in readings]


def _is_within_last_value(text: str, hit: _Hit, earlier: list[_Hit]) -> bool:
    """A value of unknown length runs on until another prompt starts a line."""
    replacement, found = hit
    previous, previous_found = earlier[-1]
    if not previous_found.open_end:
        return False
    return replacement.name == previous.name or not (found.open_start or starts_line(text, found.start))


def _substitute(text: str, hits: list[_Hit]) -> str:
    pieces = []
    position = 0
    for index, (replacement, found) in enumerate(hits):
        runs = list(found.runs)
        if found.open_start:
            before = text[position : found.start]
            start = found.start - len(before.lstrip())
            runs[0] = (start, start)
        if found.open_end:
            limit = hits[index + 1][1].start if index + 1 < len(hits) else len(text)
            end = found.end + len(text[found.end : limit].rstrip())
            runs[-1] = (end, end)
        start, end = runs[0][0], runs[-1][1]
        pieces.append(text[position:start])
        if replacement.candidate is None:
            pieces.append(text[start:end])
        else:
            fillings = [text[left[1] : right[0]] for left, right in pairwise(runs)]
            pieces.append(_fill(replacement.candidate, replacement.original, fillings))
        position = end
    return "".join([*pieces, text[position:]])


def _fill(candidate: Form, original: Form, fillings: list[str]) -> str:
    """The candidate with the values in it. A filling is a value with the spaces that stood around it."""
    places: dict[str, int] = {}
    for index, gap in enumerate(original.gaps):
        places.setdefault(gap.spelling, index)
    pieces = [candidate.wording[0].strip()]
    for index, gap in enumerate(candidate.gaps):
        place = places[gap.spelling]
        filling = fillings[place]
        old_before, old_after = _spaces_around(original, place)
        before, after = _spaces_around(candidate, index)
        # Spaces that did not change stay as the program sent them, since some libraries trim around a tag.
        if before != old_before:
            filling = before + _without(filling, old_before, str.removeprefix)
        if after != old_after:
            filling = _without(filling, old_after, str.removesuffix) + after
        pieces += [filling, candidate.wording[index + 1].strip()]
    return "".join(pieces)


def _spaces_around(form: Form, gap: int) -> tuple[str, str]:
    """A run that is all spaces goes with the gap that follows it."""
    left, right = (run.replace("\r\n", "\n") for run in form.wording[gap : gap + 2])
    after = right[: len(right) - len(right.lstrip())] if right.strip() else ""
    return left[len(left.rstrip()) :], after


def _without(filling: str, spaces: str, remove: Callable[[str, str], str]) -> str:
    """The filling less these spaces, whichever line ends the program gave them."""
    return min(remove(filling, spaces), remove(filling, spaces.replace("\n", "\r\n")), key=len)


def _in_message(message: Message, rewrite: Rewrite) -> Message:
    """The model's own words stay, even where it repeats a prompt."""
    if message.role == "assistant":
        return message
    if isinstance(message.content, str):
        return Message(message.role, rewrite(message.content))
    return Message(message.role, tuple(_in_part(part, rewrite) for part in message.content))


def _in_part(part: Part, rewrite: Rewrite) -> Part:
    if isinstance(part, ToolResult):  # an agent may load its instructions through a tool
        return part._replace(text=rewrite(part.text))
    return rewrite(part) if isinstance(part, str) else part


def _in_json(source: str | None, rewrite: Rewrite) -> str | None:
    if source is None:
        return None
    value = json.loads(source)
    rewritten = _in_descriptions(value, rewrite)
    return source if rewritten == value else json.dumps(rewritten, ensure_ascii=False)


def _in_descriptions(value: Any, rewrite: Rewrite) -> Any:
    if isinstance(value, list):
        return [_in_descriptions(item, rewrite) for item in value]
    if not isinstance(value, dict):
        return value
    rewritten = {}
    for key, item in value.items():
        is_description = key == "description" and isinstance(item, str)
        rewritten[key] = rewrite(item) if is_description else _in_descriptions(item, rewrite)
    return rewritten
