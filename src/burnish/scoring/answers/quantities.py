"""Reads the number that an output or a target states. A part of an expression is never taken for one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from burnish.scoring.answers.clauses import is_meant
from burnish.scoring.answers.expressions import evaluate
from burnish.scoring.answers.extract import plain
from burnish.scoring.answers.fields import Place, Role, find_places, without_asides
from burnish.scoring.answers.form import ReplyForm
from burnish.scoring.answers.languages import COPULA, any_of, guess_language
from burnish.scoring.answers.numerals import parse_numeral, scale_at, words_as_digits
from burnish.scoring.answers.reader import Reader, Unclear

_LONGEST = 2000  # characters of a text that are searched for its number
_NUMERAL = (
    r"(?:\d{1,3}(?:[ ']\d{3}(?!\d)){1,9}+(?:[.,]\d{1,100}+)?|\d{1,100}+(?:[.,]\d{1,100}+){0,9}+"
    r"|(?<![\w.])\.\d{1,100}+)"
)
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,60}+\}){0,60}+\}){0,60}+\}"
_BRACKETED = r"\((?=[^()]{0,60}?\d ?[-+*/×÷^])[-+*/×÷^\d. ]{1,60}+\)"
_SYMBOL = rf"\\frac ?{_GROUP}{_GROUP}|(?:\\?sqrt|√)(?:\[\d\])? ?(?:{_GROUP}|\([^()]{{1,60}}\)|[\d.]+)|\\pi|π"
_POWER = rf"(?:\^(?:{_GROUP}|\(-?[\d./]+\)|-?\d++(?:\.\d+)?)|[⁰¹²³⁴-⁹⁻]++){{0,4}}+"
_FACTOR = rf"(?:{_NUMERAL}(?:[eE][-+]?\d{{1,3}}+)?|{_SYMBOL}|{_BRACKETED}){_POWER}"
_OPERATOR = r" ?(?:[-+*/×x÷·]|\\(?:times|cdot|div)) ?-?"
_EXPRESSION = re.compile(
    rf"(?:(?<![\w)%])-)?(?<![A-Za-z\d^_])(?<![\^_]\{{)(?<!\d\.){_FACTOR}"
    rf"(?:%?{_OPERATOR}{_FACTOR}| ?(?:{_SYMBOL}|pi\b){_POWER}| \d{{1,3}}/\d{{1,3}}){{0,30}}+"
)
_SIMPLE = re.compile(
    rf"(?P<minus>-)?(?:(?:(?P<units>\d{{1,20}}) )?(?P<top>\d{{1,20}}) ?/ ?(?P<bottom>[1-9]\d{{0,20}})"
    rf"|(?P<numeral>{_NUMERAL})(?:[eE](?P<exponent>[-+]?\d{{1,3}}))?)"
)
_IS_MORE_THAN_A_SUM = re.compile(r"sqrt|√|pi|π|\^|[⁰¹²³⁴-⁹]|frac")
# What shows a number to be a part of algebra, a function, a bound, a time, or a fraction in words.
_PART_BEFORE = re.compile(
    r"(?:(?:\b[a-z]|[})]) ?(?:[+*/×^]|-(?= ))|\\(?!quad)[a-z]+ ?[{(]?"
    r"|\b(?:log|ln|sin|cos|tan) ?\(?|[<≤≥±]|(?<!-)>"
    r"|\b(?i:more|less|fewer|greater) than|\d:(?=\Z)) ?\Z"
)
_PART_AFTER = re.compile(
    r"(?:[abinxyz]|st|nd|rd|th)\b|:\d|\^|\d| ?\\(?!quad)[a-z]| ?[-+*/×] ?[a-z]\b(?<!/[hsm])|\([a-z]|分之"
    r"|[ -](?:and a (?:half|quarter)|halves|thirds?|fourths?|fifths?|hundred|dozen|lakh|crore)\b"
)
_PERCENT = re.compile(r" ?(?:%|per ?cent\b|prozent\b|pour cent\b|por ciento\b)", re.IGNORECASE)
_SHORT_SCALES = {"k": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
_SHORT_SCALE = re.compile(r"(?:k|M|B|bn)\b")
_HEDGE = re.compile(r"(?: [^\W\d]+)?[,*]{0,3} (?:or|to|oder|bis|ou)(?: maybe| perhaps)? \**")
_COUNTER = re.compile(r"(?:^|\n)[ *#]*\d{1,2}[.)] (?=\S)|\b[Ss]tep \d{1,2}")
_ASIDE = re.compile(r"(?<=[\s.])\((?![^()]*\) ?[-+*/×÷=^])[^()]{0,200}+\)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\**\s+|[\n。]")
_CLAUSE_END = re.compile(r"[,;.](?:\s(?!or |\d+[,.])|\Z)|\n|\b(?:because|since|as)\b")
_EXPLAINS = re.compile(
    r"\W*(?:this is|that is|that's|because|since|each|note)\b|.*\b(?:verif|check)", re.IGNORECASE
)
_YIELDS = any_of("be make makes equals gives get gets leaves leaving costs total_of has have beträgt")
_ANNOUNCES = re.compile(
    rf"(?:{COPULA}|{_YIELDS}|:)"
    r"(?: about| approximately| now| only| still)?[ *]*\Z",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:[\s*_`\"'(\[{~≈]|about|approximately|roughly|exactly|[a-zA-Z] ?=)*+", re.IGNORECASE
)
_TRAILER = re.compile(r"[\s*_`\"')\]}.!°]*+(?:[A-Z]{3})?")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}", r" \1"),
        (r"\{,\}", ","),
        (r"\\[,!](?=\d{3})|(?<=\d)[\u2009\u202f](?=\d{3})|\\left|\\right|\\(?=[$%])|\\[()\[\]]", ""),
        (r"\\[,;! ]|[\u2009\u202f]", " "),
        (r"[$€£¥₹]", ""),
        (r"\^\{?\\circ\}?", "°"),
        (r"\\approx", "≈"),
        (r"\\[dt]frac", r"\\frac"),
        (r"(?<=\d) ?\\frac\{(\d{1,20})\}\{(\d{1,20})\}", r" \1/\2"),
        (r"\\frac\{(-?\d{1,20})\}\{(\d{1,20})\}(?![\^\\])", r"\1/\2"),
        (r"[–‐‑](?=\d)|\b(?:minus|negative) (?=\d)(?<!\d minus )", "-"),
        (r"(?<=\d)٫", "."),
        (r" {2,}", " "),
    )
]
_GLYPHS = str.maketrans({"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4"})


@dataclass(frozen=True, slots=True)
class Quantity:
    value: Fraction
    text: str = field(compare=False)
    percent: bool = field(default=False, compare=False)
    places: int = field(default=0, compare=False)  # digits after the decimal point

    def equals(self, other: Quantity) -> bool:
        """`50%` equals both 50 and 0.5. A third equals 0.33 and 0.333, but not 0.3."""
        if self.percent and not other.percent:
            return other.equals(self)
        places = max(self.places, other.places)
        if other.percent and not self.percent and _agree(self.value * 100, other.value, places):
            return True
        return _agree(self.value, other.value, places)


class _Stated(NamedTuple):
    start: int
    end: int
    quantity: Quantity | None  # None for what is no one number, such as `3 + 4` or the 2 of `2x`


class NumberReader(Reader[Quantity]):
    """Finds the one number that an output gives as its result.

    Args:
        form: What the prompt asks replies to look like.
        question: What was asked. A number from it is less likely to be the result.
    """

    def __init__(self, form: ReplyForm | None = None, question: str = "") -> None:
        super().__init__(form)
        self._question = question[:_LONGEST]
        self._language = "en"

    def read(self, output: str) -> Quantity | None:
        self._language = guess_language(f"{output[:_LONGEST]} {self._question}")
        return super().read(output)

    def alone(self, text: str) -> Quantity | None:
        text, found = self._numbers(text, alone=True)
        if len(found) == 1 and _LEAD_IN.fullmatch(text, 0, found[0].start) and "=" not in text:
            return found[0].quantity if _TRAILER.fullmatch(text, found[0].end) else None
        return None

    def names_an_answer(self, place: Place) -> bool:
        return False

    def places(self, text: str) -> list[Place]:
        """A line such as `Total: 35` is only a step, if the working goes on after it."""
        places = super().places(text)
        prose = without_asides(text, places)
        return [
            place
            for place in places
            if place.delimited
            or not 0 < place.rank <= Role.RESULT
            or not re.search(r"\n.*\d", prose[text.find(place.value, place.start) :])
        ]

    def opening(self, text: str) -> Quantity | None:
        text = _ASIDE.sub("", _tidy(text[:_LONGEST]))
        text, found = self._numbers(_CLAUSE_END.split(text, maxsplit=1)[0], alone=True)
        if not found or not _LEAD_IN.fullmatch(text, 0, found[0].start):
            return None
        return _settled(self._result(text, found) or found[0], text, found)

    def in_prose(self, text: str) -> Quantity | None:
        """The result of the last sentence that has a number, and is no afterthought."""
        text = _COUNTER.sub("\n", _tidy(text[-_LONGEST:]))
        if re.search(r"\d", briefer := _ASIDE.sub("", text)):
            text = briefer
        if not re.search(r"\d", text):
            text = words_as_digits(text, self._language, alone=False)
        sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]
        if sentences and _is_cut_off(sentences[-1]):
            return None
        with_numbers = [sentence for sentence in sentences if re.search(r"[\dπ]|\\pi", sentence)]
        while len(with_numbers) > 1 and _EXPLAINS.match(with_numbers[-1]):
            with_numbers.pop()
        if not with_numbers:
            return None
        sentence, found = self._numbers(with_numbers[-1])
        result = self._result(sentence, found)
        if result is None or not ("=" in sentence or is_meant(sentence, result.start, result.end)):
            return None
        return _settled(result, sentence, found)

    def _result(self, sentence: str, found: Sequence[_Stated]) -> _Stated | None:
        """Which of a sentence's numbers is its point."""
        if len(found) <= 1:
            return found[0] if found else None
        equated = [each for each in found if re.search(r"[=≈][ *]*\Z", sentence[: each.start])]
        in_bold = [each for each in found if sentence.count("**", 0, each.start) % 2]
        given = {each.quantity for each in _find(_tidy(self._question), self._language)}
        new = [each for each in found if each.quantity and each.quantity not in given]
        announced = [each for each in new or found if _ANNOUNCES.search(sentence[: each.start][-40:])]
        concluding = [each for each in announced if equated and each.start > equated[-1].start]
        for candidates in (in_bold, concluding, equated[-1:], new, announced):
            if len({each.quantity for each in candidates}) == 1:
                return candidates[-1]
        return None

    def _numbers(self, text: str, *, alone: bool = False) -> tuple[str, list[_Stated]]:
        text = _tidy(text)
        if alone and len(text) < 80 and not re.search(r"[\dπ\\]", text):
            text = words_as_digits(text, self._language, alone=True)
        return text, _find(text, self._language)


def read_number(output: str, form: ReplyForm | None = None, question: str = "") -> Quantity | None:
    """See `NumberReader`."""
    return NumberReader(form, question).read(output)


def target_number(target: str, *, units: bool = True) -> Quantity | None:
    """The number of a target that marks one, or holds just one. A decimal comma is not allowed.

    Args:
        target: The cell.
        units: Whether words may go with the number.
    """
    text = plain(target)
    if re.search(r"\d,(?!\d{3}(?!\d))\d", text.rpartition("\n")[2]):
        return None
    is_marked = any(place.role >= Role.ANSWER for place in find_places(text, ReplyForm()))
    if is_marked or "answer is" in text.lower():
        return read_number(text)
    text = _tidy(text)
    found = _find(text, "en")
    if len(found) != 1:
        return None
    rest = text[: found[0].start] + text[found[0].end :]
    return found[0].quantity if units or re.fullmatch(r"\s*(?:[A-Z]{3})?\s*", rest) else None


def _tidy(text: str) -> str:
    """The text without what only lays a number out."""
    text = text.translate(_GLYPHS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def _find(text: str, language: str) -> list[_Stated]:
    found = []
    for match in _EXPRESSION.finditer(text):
        start, end = match.span()
        is_a_part = _PART_BEFORE.search(text, max(0, start - 20), start) or _PART_AFTER.match(text, end)
        quantity = None if is_a_part else _quantity(match[0], language)
        if quantity:
            quantity, end = _with_suffix(quantity, text, end, language)
        found.append(_Stated(start, end, quantity))
    return found


def _quantity(expression: str, language: str) -> Quantity | None:
    """A sum that is left undone, such as `4 + 5`, is working and no answer."""
    simple = _SIMPLE.fullmatch(expression)
    if not simple:
        value = evaluate(expression) if _IS_MORE_THAN_A_SUM.search(expression) else None
        return None if value is None else Quantity(value, expression)
    if simple["numeral"]:
        parsed = parse_numeral(simple["numeral"], language)
        if parsed is None:
            return None
        value = parsed[0] * Fraction(10) ** int(simple["exponent"] or 0)
        places = parsed[1]
    else:
        value = int(simple["units"] or 0) + Fraction(int(simple["top"]), int(simple["bottom"]))
        places = 0
    return Quantity(-value if simple["minus"] else value, expression, places=places)


def _with_suffix(quantity: Quantity, text: str, end: int, language: str) -> tuple[Quantity, int]:
    """With the percent sign or the `million` that follows it, and where that ends."""
    if percent := _PERCENT.match(text, end):
        return replace(quantity, text=f"{quantity.text}%", percent=True), percent.end()
    short = _SHORT_SCALE.match(text, end)
    scale = (_SHORT_SCALES[short[0]], short.end()) if short else scale_at(text, end, language)
    if scale is None:
        return quantity, end
    factor, suffix_end = scale
    return Quantity(quantity.value * factor, quantity.text + text[end:suffix_end]), suffix_end


def _settled(result: _Stated, text: str, found: Sequence[_Stated]) -> Quantity:
    """Raises `Unclear` if the result is no one number, or is one end of `3 or 4`."""
    for other in found:
        first, second = sorted((result, other), key=lambda each: each.start)
        gap = text[first.end : second.start]
        is_a_range = gap == " and " and text[: first.start].endswith("between ")
        is_a_list = gap == ", " and not re.match(r" \w", text[second.end :])
        if other.quantity != result.quantity and (_HEDGE.fullmatch(gap) or is_a_range or is_a_list):
            raise Unclear
    if result.quantity is None:
        raise Unclear
    return result.quantity


def _is_cut_off(sentence: str) -> bool:
    """Whether a reply ends in the middle of its working, and not as it begins to repeat the result."""
    if re.fullmatch(r"\W*the (?:final )?(?:result|answer)(?: \w+)?:?\s*", sentence, re.IGNORECASE):
        return False
    unfinished = (
        len(sentence.split()) >= 3 and sentence.rstrip()[-1].isalpha() and not re.search(r"\d", sentence)
    )
    return unfinished or sentence.rstrip().endswith((":", "=", "+", "×", ","))


def _agree(first: Fraction, second: Fraction, places: int) -> bool:
    """A decimal of two places or more may be a rounded fraction. Beyond 12 places it holds only noise."""
    endless = any(10**100 % value.denominator for value in (first, second))
    if (endless and places >= 2) or places > 12:
        rounded = min(places, 12)
        return (round(first, rounded) or first) == (round(second, rounded) or second)
    return first == second
