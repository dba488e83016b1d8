"""Reads which one of a task's labels an output gives."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

from burnish.scoring.answers.clauses import is_doubted, is_negated, is_plainly_negated
from burnish.scoring.answers.extract import DECORATION, LETTER, UNSPACED, bare, fold, whole
from burnish.scoring.answers.form import ReplyForm
from burnish.scoring.answers.languages import COPULA, any_of, listed_words
from burnish.scoring.answers.reader import Reader, Unclear

_MOST_MENTIONS = 300
_FILLER = any_of(
    "a an the about really very clearly likely most mostly probably definitely therefore related_to"
)
_CLASS_NOUN = any_of(
    "category label class classification topic sentiment tone intent type verdict rating team"
)
_LEAD = rf"(?:{DECORATION}|{_FILLER}){{0,16}}+"
_OPENS = re.compile(_LEAD)
_LINE_START = re.compile(rf"^[ \t]{{0,8}}(?:[-•+] |\d{{1,2}}[.)] )?{_LEAD}", re.MULTILINE)
_ENDS = re.compile(r"""[ *_`"'”」】)\]}]{0,8}+(?:$|[\n.,:;!(<|。、–—-]|because\b|since\b)""")
# What may follow a label that is used as one, and not as a word in a phrase such as "shipping fee".
_CLOSES = re.compile(
    rf"{_ENDS.pattern}|[{UNSPACED}가-힣]|[ *\"']{{1,4}}(?:{_CLASS_NOUN}|{any_of(listed_words('contrast'))}"
    rf"|{any_of('as in with due rather instead based given for overall')}|"
    rf"{any_of('it this that they there i he she you')}"
    rf"|{any_of('issue problem question request review message email department stars')}"
    r"|is(?:\.|\Z| the (?:best|right|correct|most)\b))"
)
_OWNED = re.compile(r"\b(?:my|your|his|her|its|our|their|mentions?|mentioned)(?: the)? \Z")
_ANNOUNCED = re.compile(
    rf"(?:{_CLASS_NOUN}(?: (?:of|for|in) (?:this|the)(?: \w{{1,12}}){{1,3}}?)? {COPULA}"
    rf"|\b(?:classif|categori[sz]|label)\w{{0,4}} (?:\w{{1,12}} ){{0,3}}?as){_LEAD}\Z"
)
_DESCRIBES = re.compile(
    r"\b(?:is|as|has|expresses|conveys|indicates|suggests|reflects|shows) an? (?:\w+ly )?\Z"
)
_LIST_GAP = re.compile(
    rf"(?:{DECORATION}|[,/|;、&•-]|\d{{1,2}}[.)]|\b(?:or|and|to|vs\.?|maybe|possibly|perhaps|an?|oder|ou|o)\b"
    r"|或者?|还是|還是|和){0,16}+"
)
_EVERYDAY_WORD = re.compile(r"(?:a|i|no) (?!(?:or|and|because|since|is|it|this|that|the|i|there)\b)[a-z]")
_OUT_OF = re.compile(r"(?<![\d/])(\d{1,3}) ?(?:/|out of) ?\d{1,3}(?![\d/])")
_JOINT = re.compile(r"(?<=[^\W_])(?:[ _/-]|\\_){1,3}(?=[^\W_])")
_OWN_LABEL = re.compile(rf"[*\"]{{0,2}}(?!sure|okay|certainly){LETTER}[\w /&-]{{1,30}}[*\".]{{0,3}}\n")
_OPPOSITES = ("not ", "non ", "no ", "non", "un", "in", "ir")


class Mention(NamedTuple):
    start: int
    end: int
    label: str


class LabelReader(Reader[str]):
    """Finds the one label that an output commits to, and gives it as the task spells it.

    Args:
        labels: All that the task has.
        form: What the prompt asks replies to look like.
    """

    def __init__(self, labels: Iterable[str], form: ReplyForm | None = None) -> None:
        super().__init__(form)
        self._labels = {fold(label): label for label in labels if fold(label)}
        # `card_arrival` may be written `card arrival`, and `Sports.` as `Sports`.
        self._loosely = {_JOINT.sub(" ", bare(key)): label for key, label in self._labels.items()}
        self._numeric = all(key.isdigit() for key in self._labels)
        patterns = []
        for key in sorted(self._loosely, key=len, reverse=True):
            joined = r"(?:[ _/-]|\\_){1,3}".join(map(re.escape, _JOINT.split(key)))
            patterns.append(whole(key, joined))
        self._pattern = re.compile("|".join(patterns) or "(?!)")

    def alone(self, text: str) -> str | None:
        inner = bare(text.strip("[]()#<> ") or text)
        return self._labels.get(fold(text)) or self._loosely.get(_JOINT.sub(" ", inner))

    def opening(self, text: str) -> str | None:
        text = self._folded(text)
        found = self.mentions(text)
        if not found or not _OPENS.fullmatch(text, 0, found[0].start):
            return None
        first = found[0]
        if is_negated(text, first.start, first.end) or not _CLOSES.match(text, first.end):
            return None
        if first in _listed(text, found):
            raise Unclear
        return first.label

    def leading(self, text: str) -> str | None:
        text = self._folded(text)
        found = self.mentions(text)
        if not found or any(character.isalnum() for character in text[: found[0].start]):
            return None
        first = found[0]
        return first.label if _ENDS.match(text, first.end) and first not in _listed(text, found) else None

    def in_prose(self, text: str) -> str | None:
        """What is announced, as in "the topic is", wins over what is in bold, and that over the rest."""
        text = self._folded(text)
        found = self.mentions(text)
        own_label = _OWN_LABEL.match(text)
        if own_label and len(own_label[0].split()) <= 3 and not (found and found[0].start < own_label.end()):
            return None  # it answered with a label that the task does not have
        listed = _listed(text, found)
        meant = self.asserted(text, [mention for mention in found if mention not in listed])
        announced = [mention for mention in meant if _before(_ANNOUNCED, text, mention)]
        stressed = [mention for mention in meant if _is_stressed(text, mention)]
        labels = {mention.label for mention in announced or stressed or meant}
        return labels.pop() if len(labels) == 1 else None

    def mentions(self, text: str) -> list[Mention]:
        """Each place where a text in lower case names a label."""
        found = []
        for match in islice(self._pattern.finditer(text), _MOST_MENTIONS):
            label = self._labels.get(match[0]) or self._loosely.get(_JOINT.sub(" ", match[0]))
            is_everyday = len(match[0]) < 3 and _EVERYDAY_WORD.match(text, match.start(), match.start() + 12)
            if label and not is_everyday:
                found.append(Mention(*match.span(), label))
        return found

    def asserted(self, text: str, mentions: Iterable[Mention]) -> list[Mention]:
        """The mentions that are used as labels, and are meant. A plain denial asserts a label's opposite."""
        meant = []
        for mention in mentions:
            if is_doubted(text, mention.start, mention.end) or not _is_used_as_label(text, mention):
                continue
            if not is_negated(text, mention.start, mention.end):
                meant.append(mention)
            elif is_plainly_negated(text, mention.start) and (opposite := self._opposite(mention.label)):
                meant.append(mention._replace(label=opposite))
        return meant

    def _opposite(self, label: str) -> str | None:
        """`not spam` for `spam`, and `safe` for `unsafe`. With a third label, a denial leaves two."""
        if len(self._loosely) != 2:
            return None
        shorter, longer = sorted(self._loosely, key=len)
        if longer not in (prefix + shorter for prefix in _OPPOSITES):
            return None
        return next(other for other in self._loosely.values() if other != label)

    def _folded(self, text: str) -> str:
        text = text.casefold()
        return _OUT_OF.sub(r"\1", text) if self._numeric else text


def _listed(text: str, mentions: list[Mention]) -> set[Mention]:
    """The mentions that are items in a list of labels, in a sentence or with a line each."""
    listed = set()
    for first, second in pairwise(mentions):
        gap = text[first.end : second.start]
        new_sentence = "\n" in gap and not _ENDS.match(text, second.end)
        is_a_remark = gap.strip(" *") == "(" and not _ENDS.match(text, second.end)
        if first.label != second.label and _LIST_GAP.fullmatch(gap) and not (new_sentence or is_a_remark):
            listed |= {first, second}
    line_starts = {start.end() for start in _LINE_START.finditer(text)}
    headings = [each for each in mentions if each.start in line_starts and _ENDS.match(text, each.end)]
    if len({heading.label for heading in headings}) > 1:
        answer_first = any(heading.label == headings[0].label for heading in headings[1:])
        listed.update(headings[1:] if answer_first else headings)
    return listed


def _is_used_as_label(text: str, mention: Mention) -> bool:
    if _is_stressed(text, mention) or "_" in text[mention.start : mention.end]:
        return True
    if _before(_OWNED, text, mention):
        return False
    return bool(_CLOSES.match(text, mention.end)) or _before(_DESCRIBES, text, mention)


def _is_stressed(text: str, mention: Mention) -> bool:
    before = text[mention.start - 1 : mention.start]
    after = text[mention.end : mention.end + 2].lstrip(".,")[:1]
    return bool(before and after) and before in '*`"“<' and after in '*`"”>'


def _before(pattern: re.Pattern[str], text: str, mention: Mention) -> bool:
    return pattern.search(text, max(0, mention.start - 100), mention.start) is not None
