"""Reads which one of a task's labels an output gives."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from burnish.providers.reasoning import without_thinking
from burnish.scoring.answers.extract import (
    ANSWER_CUE,
    DECORATION,
    IS,
    bare,
    fold,
    passages,
    plain,
    whole,
)

_FILLER = r"(?:an?|the|about|really|very|clearly|likely|most|mostly|probably|definitely|therefore|related to)"


def _lead_in(pattern: str) -> re.Pattern[str]:
    """A pattern whose group spans the places where a label that it introduces may start."""
    return re.compile(rf"(?:{pattern})((?:{DECORATION}|{_FILLER}\b){{0,16}}+)", re.MULTILINE)


_ANSWER = _lead_in(ANSWER_CUE)
_CUE = _lead_in(
    r"(?<![a-z])(?<!if the )(?<!secondary )(?<!alternative )(?<!other )"
    r"(?:category|label|class|classification|topic|sentiment|intent|type|verdict|rating|prediction|output)"
    rf"(?: (?:of|for|in) (?:this|the) (?:\w{{1,12}} ){{0,2}}?\w{{1,12}})?{IS}"
    r"|(?:类别|類別|分类|分類|标签|標籤|情感)[是为為は:]:?"
)
_HINT = _lead_in(
    r"\b(?:(?:classif|categori[sz]|label)\w{0,4} (?:\w{1,12} ){0,3}?as|(?:belongs|falls) (?:to|in|into|under)"
    r"|is about|(?:this|it) is|it's|overall,?|so,?|therefore,?)(?= )|\*\*(?=\w)|:|属于|屬於"
)
_NEGATION = _lead_in(
    r"(?:\b(?:not|no(?= )|never|neither|nor|cannot|rather than|instead of|unrelated to|nothing to do with)"
    r"|n't)\b(?: be| (?:be )?classified as| (?:belong|fall) (?:to|in|into|under))?"
    r"|\bnon-?|不是|不属于|不屬於|并非|不|非"
)
_LINE_START = _lead_in(r"^[ \t]{0,8}(?:[-•+] |\d{1,2}[.)] )?")
_DENIED = re.compile(r"""[*"']{0,3} (?:is not|isn't|does not|doesn't)\b|\?|ではな|ではあり|じゃな""")
_ENDS = re.compile(r"""[ *_`"'”」】)\]}]{0,8}+(?:$|[\n.,:;!(<。、–—-]|because\b|since\b)""")
_LIST_GAP = re.compile(
    rf"(?:{DECORATION}|[,/|;、&•-]|\d{{1,2}}[.)]|\b(?:or|and|to|vs\.?|maybe|possibly|perhaps|an?)\b"
    r"|或者?|还是|還是|和){0,16}+"
)
_EVERYDAY_WORD = re.compile(r"(?:a|i|no) (?!(?:or|and|because|since|is|it|this|that|the|i|there)\b)[a-z]")
_OUT_OF = re.compile(r"(?<![\d/])(\d{1,3}) ?(?:/|out of) ?\d{1,3}(?![\d/])")
_JOINT = re.compile(r"(?<=[^\W_])[ _/-]{1,3}(?=[^\W_])")


class _Mention(NamedTuple):
    start: int
    end: int
    label: str


class LabelReader:
    """Finds the one label that an output commits to. It never sees which label is right."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._labels = {fold(label): label for label in labels if fold(label)}
        # `card_arrival` may be written `card arrival`, and `Sports.` as `Sports`.
        self._loosely = {_JOINT.sub(" ", bare(key)): label for key, label in self._labels.items()}
        self._numeric = all(key.isdigit() for key in self._labels)
        longest_first = sorted(self._loosely, key=len, reverse=True)
        patterns = (
            whole(key, "[ _/-]{1,3}".join(map(re.escape, _JOINT.split(key)))) for key in longest_first
        )
        self._pattern = re.compile("|".join(patterns) or "(?!)")

    def read(self, output: str) -> str | None:
        """The label as the task spells it, or None if the output gives none, or several."""
        text = plain(without_thinking(output)).casefold()
        if label := self._labels.get(fold(text)) or self._labels.get(bare(text)):
            return label
        if self._numeric:
            text = _OUT_OF.sub(r"\1", text)
        parts = [(part, self._mentions(part)) for part in passages(text)]
        for part, mentions in parts:
            if label := _declared(part, mentions):
                return label
        hinted = [mention for part, mentions in parts for mention in _after(_HINT, part, mentions)]
        return _unanimous(hinted) or _unanimous([mention for _, mentions in parts for mention in mentions])

    def _mentions(self, text: str) -> list[_Mention]:
        """Each place where a label is asserted: not denied, and not one item in a list of labels."""
        found = [
            _Mention(*match.span(), label)
            for match in self._pattern.finditer(text)
            if (label := self._labels.get(match[0]) or self._loosely.get(_JOINT.sub(" ", match[0])))
            and not _EVERYDAY_WORD.match(text, match.start(), match.start() + 12 * (len(match[0]) < 3))
        ]
        dropped = set(_after(_NEGATION, text, found)) | {m for m in found if _DENIED.match(text, m.end)}
        for first, second in pairwise(found):
            gap = text[first.end : second.start]
            new_sentence = "\n" in gap and not _ENDS.match(text, second.end)
            if first.label != second.label and _LIST_GAP.fullmatch(gap) and not new_sentence:
                dropped |= {first, second}
        headings = [m for m in _after(_LINE_START, text, found) if _ENDS.match(text, m.end)]
        if not _unanimous(headings):  # a line for each label, unless the first is the answer given ahead
            repeated = any(m.label == headings[0].label for m in headings[1:])
            dropped.update(headings[repeated:])
        return [mention for mention in found if mention not in dropped]


def _declared(text: str, mentions: list[_Mention]) -> str | None:
    """The label after the last cue, or else the one that stands first."""
    if not mentions:
        return None
    if cued := _after(_ANSWER, text, mentions) or _after(_CUE, text, mentions):
        return cued[-1].label
    first = mentions[0]
    opens = not any(character.isalnum() for character in text[: first.start])
    return first.label if opens and _ENDS.match(text, first.end) else None


def _after(lead_in: re.Pattern[str], text: str, mentions: list[_Mention]) -> list[_Mention]:
    places = {place for match in lead_in.finditer(text) for place in range(match.start(1), match.end(1) + 1)}
    return [mention for mention in mentions if mention.start in places]


def _unanimous(mentions: list[_Mention]) -> str | None:
    return mentions[0].label if len({mention.label for mention in mentions}) == 1 else None
