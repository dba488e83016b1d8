"""Reads the number that an output or a target states."""

import re
from dataclasses import dataclass
from fractions import Fraction

from burnish.providers.reasoning import without_thinking
from burnish.scoring.answers.extract import ANSWER_CUE, DECORATION, passages, plain

_NUMBER = re.compile(
    r"(?:(?<![\w)%])(?P<minus>-))?[$€£¥]?(?<![A-Za-z\d^])(?<!\^\{)(?<!\d\.)"
    r"(?:(?:(?P<units>\d{1,20}) )?(?P<top>\d{1,20})/(?P<bottom>[1-9]\d{0,20})(?![\d/]|\.\d)"
    r"|(?P<decimal>(?:\d{1,3}(?:,\d{3}){1,20}(?!\d)|\d{1,100})(?:\.\d{1,100})?|(?<![\w.])\.\d{1,100})"
    r"(?P<exponent>[eE][-+]?\d{1,3})?(?!\d))"
    r"(?P<percent> ?%| percent\b)?"
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d{1,20})\}\{(\d{1,20})\}")
_LATEX_NOISE = re.compile(r"\\[,!]|\\(?=[$%])|(?<=\d)\{(?=,\})|(?<=\{,)\}|(?<=\d)[\u2009\u202f](?=\d{3})")
_GLYPHS = str.maketrans({"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4"})
_CUE = re.compile(
    rf"(?:{ANSWER_CUE}|####(?! ?\d{{1,2}}\. \w))"
    rf"(?:{DECORATION}|[~≈]|about|approximately|\\boxed|[a-z] ?=){{0,16}}+",
    re.IGNORECASE,
)
# A sum up to its `=`. One in brackets that are still open is an aside: `12 (as 24 / 2 = 12)`.
_WORKING = re.compile(r"(?:[-+*/×÷x^\d.,$%) ]|\((?=[^)=]{0,50}+\))){0,200}+=[ *$]{0,6}")
_HEDGE = re.compile(r",? or \$?-?\d")
_CURRENCY = re.compile(r"[\s$€£¥]*+(?:[A-Z]{3})?")


@dataclass(frozen=True, slots=True)
class Quantity:
    value: Fraction
    text: str
    percent: bool
    places: int  # digits after the decimal point

    def equals(self, other: Quantity) -> bool:
        """`50%` equals both 50 and 0.5. A third equals 0.33 and 0.333, but not 0.3."""
        if self.percent and not other.percent:
            return other.equals(self)
        scales = (1, 100) if other.percent and not self.percent else (1,)
        for scale in scales:
            mine, theirs = self.value * scale, other.value
            places = max(self.places, other.places)
            endless = any(10**100 % value.denominator for value in (mine, theirs))
            # Beyond 12 places, a decimal holds the noise of floating point.
            if (endless and places >= 2) or places > 12:
                rounded = min(places, 12)
                mine, theirs = (round(value, rounded) or value for value in (mine, theirs))
            if mine == theirs:
                return True
        return False


def read_number(output: str) -> Quantity | None:
    """The number after the last cue, or alone on the first line, or else the last one stated."""
    text = _without_markup(without_thinking(output))
    for part in passages(text):
        if match := _cued(part):
            return None if _HEDGE.match(part, match.end()) else _quantity(match)
        first, _, rest = part.partition("\n")
        if (match := _NUMBER.fullmatch(first.strip("* "))) and not rest.lstrip()[:1].isdigit():
            return _quantity(match)
    matches = list(_NUMBER.finditer(text))
    return _quantity(matches[-1]) if matches else None


def target_number(target: str, *, units: bool = True) -> Quantity | None:
    """The number of a target that cues one or holds just one. Without `units`, no words may go with it."""
    text = _without_markup(target)
    if match := _cued(text):
        return _quantity(match)
    matches = list(_NUMBER.finditer(text))
    if len(matches) == 1 and (units or _CURRENCY.fullmatch(_NUMBER.sub("", text))):
        return _quantity(matches[0])
    return None


def _without_markup(text: str) -> str:
    return _LATEX_NOISE.sub("", _LATEX_FRACTION.sub(r"\1/\2", plain(text).translate(_GLYPHS)))


def _cued(text: str) -> re.Match[str] | None:
    for cue in reversed(list(_CUE.finditer(text))):
        position = cue.end()
        for _ in range(8):  # in `Answer: 3 + 4 = 7`, it is the result that counts
            if not (working := _WORKING.match(text, position)):
                break
            position = working.end()
        if match := _NUMBER.match(text, position):
            return match
    return None


def _quantity(match: re.Match[str]) -> Quantity:
    decimal = (match["decimal"] or "").replace(",", "")
    if decimal:
        value = Fraction(decimal + (match["exponent"] or ""))
    else:
        value = int(match["units"] or 0) + Fraction(int(match["top"]), int(match["bottom"]))
    text = re.sub("[$€£¥,]", "", match[0])
    places = len(decimal.partition(".")[2])
    return Quantity(-value if match["minus"] else value, text, bool(match["percent"]), places)
