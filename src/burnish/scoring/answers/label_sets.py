"""Reads which of a task's labels an output gives, where several may be right."""

import re
from collections.abc import Iterable, Sequence

from burnish.data.values import parse_container
from burnish.scoring.answers.clauses import is_meant
from burnish.scoring.answers.extract import bare, out_of_fence, read_json
from burnish.scoring.answers.form import ReplyForm
from burnish.scoring.answers.labels import LabelReader
from burnish.scoring.answers.reader import Reader

LabelSet = frozenset[str]

_DELIMITER = re.compile(r"[,;|、，\n]")
_AND = re.compile(r"(?:^|\s)(?:and|&)\s")
_NOTHING = re.compile(
    r"none(?: of (?:these|them|the above))?(?: appl(?:y|ies))?|n/a|no (?:labels?|tags?)|\[ ?\]"
)
_BULLET = re.compile(r"^[ \t]{0,8}(?:[-•*+]|\d{1,2}[.)]) +", re.MULTILINE)
_REMARK = re.compile(r":| [-–—] | \(")
_DECLINED = re.compile(
    r"\W*(?:no|false|n/a|none|absent|not (?:applicable|present|mentioned|relevant))\b(?! \w)"
)
_MOST_WORDS = 4  # of an item that is none of the task's labels


def listed_items(text: str) -> list[str]:
    """The items of a JSON list, or of a text with commas, semicolons or bars between them."""
    items = parse_container(text)
    if not isinstance(items, list):
        items = [] if _NOTHING.fullmatch(bare(text)) else _DELIMITER.split(text.strip("[]{} "))
    return [str(item).strip() for item in items if str(item).strip()]


class LabelSetReader(Reader[LabelSet]):
    """An item that is none of the task's labels is kept as it was written, so that it counts as a wrong one.

    Args:
        labels: All that the task has.
        form: What the prompt asks replies to look like.
    """

    def __init__(self, labels: Iterable[str], form: ReplyForm | None = None) -> None:
        super().__init__(form)
        self._one = LabelReader(labels)

    def alone(self, text: str) -> LabelSet | None:
        text = out_of_fence(text)
        if label := self._one.alone(text):
            return frozenset([label])
        container = parse_container(text)
        if isinstance(container, dict) or _BULLET.match(text) or _REMARK.search(text):
            return None
        items = listed_items(text)
        if isinstance(container, list) or _NOTHING.fullmatch(bare(text)):
            return self._labelled(items)
        parts = [part for item in items for part in ([item] if self._one.alone(item) else _AND.split(item))]
        unknown = [part for part in parts if part and not self._one.alone(part)]
        if re.search(r"[`<\[{]", "".join(unknown)):
            return None
        is_prose = any(
            len(part.split()) > _MOST_WORDS or self._one.mentions(part.casefold()) for part in unknown
        )
        return None if is_prose or len(unknown) == len(parts) else self._labelled(parts)

    def opening(self, text: str) -> LabelSet | None:
        return self.alone(text.partition("\n\n")[0])

    def several(self, answers: Sequence[LabelSet]) -> LabelSet:
        return frozenset().union(*answers)

    def in_prose(self, text: str) -> LabelSet | None:
        found = read_json(text, list)
        if found and all(isinstance(item, str) for item in found[0]):
            return self._labelled(found[0])
        flags = read_json(text, dict)
        if flags and _are_flags(flags[0]):
            return self._labelled([name for name, flag in flags[0].items() if flag])
        if flags is None and re.search(r'\{\s*"', text):  # an object that is cut short may name every label
            return None
        if (lines := self._line_by_line(text)) is not None:
            return lines
        text = text.casefold()
        meant = [each.label for each in self._one.mentions(text) if is_meant(text, each.start, each.end)]
        return frozenset(meant) or None

    def _line_by_line(self, text: str) -> LabelSet | None:
        """A list with a line for each label, which a remark may follow."""
        heads = []
        has_list = False
        for line in text.split("\n"):
            head, *remark = _REMARK.split(_BULLET.sub("", line), maxsplit=1)
            is_known = bool(head.strip() and self._one.alone(head.strip()))
            is_item = is_known or (_BULLET.match(line) and len(head.split()) <= _MOST_WORDS)
            has_list |= is_known or bool(is_item and not remark)
            if is_item and not _DECLINED.match("".join(remark).casefold()):
                heads.append(head)
        return self._labelled(heads) if has_list else None

    def _labelled(self, items: Iterable[str]) -> LabelSet:
        filled = [item.strip() for item in items if item.strip()]
        labels = [self._one.alone(item) or bare(item) for item in filled]
        return frozenset(label for label in labels if not _NOTHING.fullmatch(label.casefold()))


def _are_flags(fields: dict[str, object]) -> bool:
    """Whether an object has a key for each label, and `false` or `[]` where that does not apply."""
    values = list(fields.values())
    if all(isinstance(value, bool) for value in values):
        return bool(values)
    return len(values) > 1 and not all(values)
