"""The named places in a reply: tags, JSON fields, `Name:` lines and boxes."""

import json
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from burnish.scoring.answers.extract import name_words
from burnish.scoring.answers.form import ReplyForm
from burnish.scoring.answers.languages import listed_words

_MOST_FIELDS = 200  # of each kind
_TABLE_ROW = re.compile(
    r"^\|[ *]*+(?P<name>\w[\w ]{0,40}+)[ *]*+\|(?P<value>[^|\n]*+)\|[ \t]*$", re.MULTILINE
)
_LONGEST_BOX = 500  # characters
_OPENING_TAG = re.compile(r"<([^\W\d][\w-]{0,40})(?: [^<>\n]{0,80})?>")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_PAIR = re.compile(
    rf"""(?<=[{{,])\s*+["'](?P<name>[^"'\n]{{1,60}})["']\s*+:\s*+"""
    rf"""(?P<value>{_STRING}|'[^'\n]*+'|\[[^\[\]{{}}]*+\]|[^\s,{{}}\[\]"][^,{{}}\n]{{0,200}}+)"""
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_LINE = re.compile(
    r"(?:^[-*#>• \t]{0,8}+(?:\d{1,2}\. \**)?|(?<=[.!?;,|] )\**|(?<=。))"
    r"(?P<name>[^\W\d_][\w']{0,30}+(?: [\w']{1,20}+){0,4}+)\*{0,2} ?:(?!//|(?<=\d:)\d)\*{0,2}"
    r"|^(?:#{1,4} \**|\*\*)(?P<heading>[^\W\d_][\w ]{0,30}+)\**[ \t]*$"
    r"|^(?P<hashes>####)(?= ?[-$\d])(?! ?\d{1,2}\. \w)",
    re.MULTILINE,
)
_FILLERS = listed_words("copula") | {
    *(
        "the",
        "my",
        "our",
        "your",
        "a",
        "an",
        "correct",
        "right",
        "best",
        "final",
        "predicted",
        "overall",
        "so",
    ),
    *("primary", "main", "die", "richtige", "la", "bonne", "finale", "correcte", "correcta", "corretta"),
}
_ANSWERS = tuple(listed_words("answer"))
_RESULTS = (
    *("label", "labels", "category", "categories", "class", "classification", "sentiment", "tone", "intent"),
    *("intents", "topic", "topics", "tags", "type", "team", "verdict", "decision", "rating", "grade"),
    *("prediction", "output", "result", "total", "choice", "option", "letter", "conclusion", "ergebnis"),
    *("kategorie", "résultat", "catégorie", "resultado", "categoría", "类别", "類別", "分类", "标签", "情感"),
)
_WORKING = re.compile(
    r"\b(?:reason(?:s|ing)?|rationale|explanation|analysis|justification|thoughts?|thinking|scratchpad|steps?"
    r"|working|calculation|evidence|why|summary|begründung|explication|explicación)\b|理由|解释|分析"
)
_ASIDE = re.compile(
    r"\b(?:check|verification|verify|confidence|probability|certainty|notes?|sources?|alternatives?|secondary"
    r"|second|runner|initial|draft|previous|other|wrong|incorrect|not|excluded|rejected|example|possible"
    r"|question|id)\b"
)


class Role(IntEnum):
    """What a name says of its place. The higher, the surer it is that the answer is there."""

    ASIDE = -2  # a check, a confidence, a second choice, or an echo of the input
    WORKING = -1
    UNKNOWN = 0
    RESULT = 2  # `Category`, `Total`
    ANSWER = 3
    FINAL = 4


class Place(NamedTuple):
    name: str
    value: str  # for a line, up to the end of its paragraph or the next name
    start: int
    end: int
    role: Role
    asked: bool  # whether the prompt has this name
    delimited: bool  # whether its end is marked, as a tag's is

    @property
    def rank(self) -> int:
        """The form that the prompt asks for comes first; and of that, what is set apart most clearly."""
        if not self.asked:
            return self.role
        return self.role + (6 if self.delimited else 2)


def find_places(text: str, form: ReplyForm) -> list[Place]:
    """In their order. What lies in working that is set apart in tags or JSON is no place of its own."""
    found = [*_tags(text), *_pairs(text), *_boxes(text)]
    delimited = [_place(*each, form, delimited=True) for each in found]
    set_aside = [place for place in delimited if place.role < Role.UNKNOWN]
    lines = [_place(*each, form, delimited=False) for each in (*_lines(text), *_cells(text))]
    places = [
        place
        for place in (*delimited, *lines)
        if not any(outer.start < place.start < outer.end for outer in set_aside)
    ]
    if not re.search(
        r"\w", without_asides(text, delimited)
    ):  # what is asked for may be a reason or a summary
        places = [
            place._replace(role=Role.UNKNOWN) if _could_be_the_point(place) else place for place in places
        ]
    return sorted(places, key=lambda place: place.start)


def _could_be_the_point(place: Place) -> bool:
    return place.asked and place.name.endswith(("reason", "summary", "explanation"))


def without_asides(text: str, places: Sequence[Place], *, delimited_only: bool = False) -> str:
    """The text with blanks for its checks and notes, and for any working that does not open it."""
    for place in places:
        opens_the_reply = not place.delimited and not text[: place.start].strip()
        is_aside = place.role == Role.ASIDE or (place.role == Role.WORKING and not opens_the_reply)
        if is_aside and (place.delimited or not delimited_only):
            later = [
                each.start
                for each in places
                if place.start < each.start < place.end and each.role >= Role.UNKNOWN
            ]
            end = min(later, default=place.end)
            text = text[: place.start] + " " * (end - place.start) + text[end:]
    return text


def _place(name: str, value: str, start: int, end: int, form: ReplyForm, *, delimited: bool) -> Place:
    name = name_words(name)
    return Place(name, value.strip(), start, end, _role(name, form), name in form.asked, delimited)


def _role(name: str, form: ReplyForm) -> Role:
    words = [word for word in name.split() if word not in _FILLERS]
    head = words[-1] if words else ""
    is_answer = head in _ANSWERS or (not head.isascii() and head.rstrip("是为為は").endswith(_ANSWERS))
    if name == form.target:
        return Role.ANSWER
    if _ASIDE.search(name):
        return Role.ASIDE
    if "final" in name.split() and (is_answer or not words or head in _RESULTS):
        return Role.FINAL
    if is_answer:
        return Role.ANSWER
    if _WORKING.search(name):
        return Role.WORKING
    if head in _RESULTS:
        return Role.RESULT
    return Role.ASIDE if name in form.inputs and len(name) > 1 else Role.UNKNOWN


Found = tuple[str, str, int, int]  # a name, its value, and their span


def _tags(text: str) -> Iterator[Found]:
    """A tag that is never closed runs to the end, since a stop sequence may have cut its closing tag off."""
    openings = list(islice(_OPENING_TAG.finditer(text), _MOST_FIELDS))
    for number, opening in enumerate(openings, 1):
        closer = f"</{opening[1]}>"
        close = text.find(closer, opening.end())
        if close >= 0 and opening[0] not in text[opening.end() : close]:
            yield opening[1], text[opening.end() : close], opening.start(), close + len(closer)
        elif close < 0 and number == len(openings):
            yield opening[1], text[opening.end() :], opening.start(), len(text)


def _pairs(text: str) -> Iterator[Found]:
    """By their pattern, so that JSON which is cut short, or has single quotes, is still read."""
    for pair in islice(_PAIR.finditer(text), _MOST_FIELDS):
        value = pair["value"]
        if value.startswith('"'):
            try:
                value = json.loads(value, strict=False)
            except ValueError:
                value = value[1:-1]
        yield pair["name"], value.strip("'"), *pair.span()


def _boxes(text: str) -> Iterator[Found]:
    for box in islice(_BOX.finditer(text), _MOST_FIELDS):
        depth = 1
        for end in range(box.end(), min(len(text), box.end() + _LONGEST_BOX)):
            depth += {"{": 1, "}": -1}.get(text[end], 0)
            if not depth:
                yield "final answer", text[box.end() : end], box.start(), end + 1
                break


def _cells(text: str) -> Iterator[Found]:
    """The rows of a Markdown table of two columns."""
    for row in islice(_TABLE_ROW.finditer(text), _MOST_FIELDS):
        yield row["name"], row["value"], *row.span()


def _lines(text: str) -> Iterator[Found]:
    captions = list(islice(_LINE.finditer(text), _MOST_FIELDS))
    starts_a_line = [
        caption.start() for caption in captions if text[caption.start() - 1 : caption.start()] == "\n"
    ]
    for caption in captions:
        start = len(text) - len(text[caption.end() :].lstrip())
        ends = [text.find("\n\n", start), *(each for each in starts_a_line if each > start)]
        if text.startswith("```", start):
            ends = [text.find("```", start + 3) + 3]
        end = min((each for each in ends if each > start), default=len(text))
        name = caption["name"] or caption["heading"] or "final answer"
        yield name, text[start:end], caption.start(), end
