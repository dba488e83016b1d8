"""Cuts prompts into sentences that code can take out, one by one or in groups."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from burnish.core.prompts import Prompts
from burnish.evaluation.guards.rules import BULLET
from burnish.evaluation.guards.sentences import sentences
from burnish.task.task import Task

# Taking a line out of a code block, or one of a pair of tags or braces, would leave a broken remainder.
# A line that ends in a colon says what the next ones are.
_STRUCTURE = re.compile(
    r'(?s:```.*?```)|[{}\[\]|]|</?\w[^<>\n]*>|^[ \t]*"[^"\n]+"\s*:.*$|[:：][* \t]*$', re.MULTILINE
)
_GAP = "\0"
_EMPTIED_LINE = re.compile(rf"^[ \t]*(?:\d+[.)])?[ \t]*{_GAP}[{_GAP} \t]*(?:\n|\Z)", re.MULTILINE)


class Passage(NamedTuple):
    name: str  # of the text that it is in
    start: int
    text: str
    is_listed: bool  # whether it stands in an item of a list

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def passages(task: Task, prompts: Prompts) -> list[Passage]:
    """Those that may go. A text's opening stays, and so do its structure, placeholders and locked parts."""
    found = []
    for name in task.editable:
        text, place = prompts[name], 0
        kept = _kept_spans(task, text)
        for sentence in sentences(text):
            start = text.index(sentence.text, place)
            is_listed = bool(BULLET.match(text, text.rfind("\n", 0, start) + 1))
            passage = Passage(name, start, sentence.text, is_listed)
            if place and not any(first < passage.end and start < last for first, last in kept):
                found.append(passage)
            place = passage.end
    return found


def without(prompts: Prompts, cut: Iterable[Passage]) -> Prompts:
    """The prompts without these passages of theirs, and without the lines that this leaves empty."""
    marked: dict[str, str] = {}
    for passage in cut:  # a mark of the same length, so that the other passages stay where they are
        text = marked.get(passage.name, prompts[passage.name])
        marked[passage.name] = text[: passage.start] + _GAP * len(passage.text) + text[passage.end :]
    return Prompts({**prompts, **{name: _closed_up(text) for name, text in marked.items()}})


def divide(group: Sequence[Passage]) -> list[list[Passage]]:
    """Into lists and prose, since lists mostly hold the particulars; or else into halves."""
    listed = [passage for passage in group if passage.is_listed]
    if 0 < len(listed) < len(group):
        return [listed, [passage for passage in group if not passage.is_listed]]
    middle = len(group) // 2
    return [list(group[:middle]), list(group[middle:])]


def size(group: Sequence[Passage]) -> int:
    return sum(len(passage.text) for passage in group)


def _kept_spans(task: Task, text: str) -> list[tuple[int, int]]:
    spans = [found.span() for found in _STRUCTURE.finditer(text)]
    spans += [(slot.start, slot.end) for slot in task.template.names(text)]
    for passage in task.settings.lock:
        spans += [found.span() for found in re.finditer(re.escape(passage), text)]
    return spans


def _closed_up(marked: str) -> str:
    text = _EMPTIED_LINE.sub("", marked)
    text = re.sub(rf"(?m)[ \t]*{_GAP}[{_GAP} \t]*$|{_GAP}[{_GAP} \t]*", "", text)
    return re.sub(r"\n{3,}", "\n\n", text).rstrip()
