"""Edits to a prompt, so that an optimizer can change a long one without typing it out again."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from burnish.task.template import Template

_EDIT = re.compile(
    r"""<add(?: to=["']?(?P<name>[^"'<>\n]*)["']?)?>(?P<added>.*?)</add>"""
    r"|<old>(?P<old>.*?)</old>\s*<new>(?P<new>.*?)</new>",
    re.DOTALL,
)
_OPENS_A_BLOCK = re.compile(r"<([A-Za-z][\w-]*)[^<>]*>|```|\{%-?\s*(?:if|for)\b|\{\{[#^]")


class Edit(NamedTuple):
    old: str  # "" for an addition
    new: str
    name: str = ""  # of the prompt that an addition is for, where the optimizer says


def read_edits(reply: str) -> list[Edit]:
    edits = []
    for found in _EDIT.finditer(reply):
        if found["old"] is not None:
            edits.append(Edit(found["old"].strip(), found["new"].strip()))
        else:
            edits.append(Edit("", found["added"].strip(), found["name"] or ""))
    return [edit for edit in edits if edit.old != edit.new]


def by_prompt(edits: Sequence[Edit], texts: Mapping[str, str], usual: str) -> dict[str, list[Edit]]:
    """Each text's edits. An edit is for the text that it names or quotes, and else for the `usual` one."""
    sorted_edits = defaultdict(list)
    for edit in edits:
        if edit.old:
            name = next((name for name in (usual, *texts) if _find(edit.old, texts[name])), usual)
        else:
            name = edit.name or usual
        if name in texts:
            sorted_edits[name].append(edit)
    return dict(sorted_edits)


def apply_edits(text: str, edits: list[Edit], template: Template) -> str:
    """The text with each edit that fits."""
    edited = text
    for old, new, _ in edits:
        if old and (found := _find(old, edited)):
            edited = _replaced(edited, found.start(), found.end(), new)
    present = set(edited.splitlines())
    added = [line for old, new, _ in edits if not old for line in new.splitlines() if line not in present]
    if "".join(added).strip():
        edited = with_block(edited, "\n".join(added), template)
    return edited


def as_text(line: str, prompt: str, template: Template) -> str | None:
    """A new line for the prompt, with braces that are not its tags escaped. None if they cannot be."""
    if any(slot.spelling in line for slot in template.names(prompt)):
        return line
    if template.syntax.fault(line) or template.names(line):
        return template.escape(line)
    return line


def with_block(text: str, block: str, template: Template) -> str:
    """With a paragraph after the instructions and before the input, where a provider's cache can keep it."""
    place = input_start(text, template)
    return "\n\n".join(piece for piece in (text[:place].rstrip(), block, text[place:]) if piece)


def input_start(text: str, template: Template) -> int:
    """Where the paragraph of the first input begins, with any tags or fence around it; or the text's end."""
    inputs = template.inputs(text)
    if not inputs:
        return len(text)
    first = inputs[0].start
    for opener in _OPENS_A_BLOCK.finditer(text, 0, first):
        if _encloses(opener, text, first):
            first = opener.start()
            break
    paragraph = text.rfind("\n\n", 0, first)
    if paragraph >= 0:
        return paragraph + 2
    return text.rfind("\n", 0, first) + 1


def _find(passage: str, text: str) -> re.Match[str] | None:
    """Optimizers copy a passage's words faithfully, but not its line breaks."""
    return re.search(r"\s+".join(map(re.escape, passage.split())), text)


def _encloses(opener: re.Match[str], text: str, place: int) -> bool:
    if opener[0] == "```":
        fences = [fence.start() for fence in re.finditer("```", text[:place])]
        return len(fences) % 2 == 1 and fences[-1] == opener.start()
    closer = rf"</{opener[1]}>" if opener[1] else r"\{%-?\s*end|\{\{/"
    found = re.compile(closer).search(text, opener.end())
    return bool(found and found.start() > place)


def _replaced(text: str, start: int, end: int, new: str) -> str:
    """A line that is emptied goes whole."""
    whole_line = text[start - 1 : start] in ("", "\n") and text[end : end + 1] == "\n"
    return text[:start] + new + text[end + 1 if whole_line and not new else end :]
