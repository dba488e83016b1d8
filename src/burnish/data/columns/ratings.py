"""People's marks, on whatever scale they were given, as numbers from 0 (the worst) to 1."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from burnish.core.errors import InputError

_GOOD = (
    "👍 ✅ ✓ ✔ up upvote yes y true good like liked positive pass passed correct right helpful "
    "accept accepted approve approved satisfied"
)
_BAD = (
    "👎 ❌ ✗ ✘ down downvote no n false bad dislike disliked negative fail failed incorrect wrong unhelpful "
    "reject rejected unsatisfied dissatisfied"
)
_WORDS = dict.fromkeys(_GOOD.split(), 1.0) | dict.fromkeys(_BAD.split(), 0.0)
_WORDS |= {f"not {word}": 0.0 for word in _GOOD.split()} | {"neutral": 0.5, "mixed": 0.5}
_UNRATED = ("", "-", "–", "na", "n/a", "nan", "none", "null", "unrated", "not rated")
_DECORATION = re.compile("thumbs?[ -]?|[\ufe0f\U0001f3fb-\U0001f3ff]")  # the last are an emoji's skin tones
_NUMBER = r"([+-]?\d{1,9}(?:[.,]\d{1,30})?(?:e[+-]?\d\d?)?)"
_MARK = re.compile(rf"{_NUMBER}(?: ?(?:/|of|out of) ?([1-9]\d{{0,8}}))?(?: ?stars?)? ?(%)?")
_STARS = re.compile("([★⭐]+)☆*")
_SCALE = re.compile(rf"{_NUMBER} ?(?:-|–|to|\.\.|/) ?{_NUMBER}")


class RatingScale(NamedTuple):
    worst: float
    best: float

    def __str__(self) -> str:
        return f"{self.worst:g} to {self.best:g}"


class _Mark(NamedTuple):
    number: float
    out_of: float | None = None  # where the cell says so, as `4/5` and `80%` do


def parse_scale(text: str) -> RatingScale:
    """From text such as `1-5`, `-1 to 1` or, where the lowest mark is the best, `6-1`."""
    match = _SCALE.fullmatch(text.strip())
    if not match or _number(match[1]) == _number(match[2]):
        raise InputError(f"--rating-scale should be the worst mark and the best, like 1-5, not {text!r:.40}.")
    return RatingScale(_number(match[1]), _number(match[2]))


def infer_scale(cells: Iterable[str], where: str) -> RatingScale | None:
    """The one usual scale that a column's numbers fit, or None if it has only words."""
    marks = [mark for cell in cells if (mark := _mark(_fold(cell)))]
    if not marks:
        return None
    lowest = min(mark.number for mark in marks)
    highest = max(mark.number for mark in marks)
    stated = {mark.out_of for mark in marks if mark.out_of}
    if len(stated) > 1:
        raise InputError(f"{where} mixes marks out of {min(stated):g} and {max(stated):g}. Use one scale.")
    if stated:
        best = stated.pop()
        return RatingScale(1 if lowest >= 1 and 1 < best <= 10 else 0, best)
    if -1 <= lowest < 0 and highest <= 1:
        return RatingScale(-1, 1)
    if 0 <= lowest < 1 and highest <= 1:
        return RatingScale(0, 1)
    # A 0 among stars may as well mean "not rated", and marks that stop at 4 may be out of 4, 5 or 10.
    if lowest >= 1 and 4 < highest <= 5:
        return RatingScale(1, 5)
    if lowest >= 0 and 7 < highest <= 10:
        return RatingScale(1 if lowest >= 1 else 0, 10)
    if lowest >= 0 and 50 < highest <= 100:
        return RatingScale(0, 100)
    raise InputError(
        f"{where} has marks from {lowest:g} to {highest:g}, which could be on several scales. "
        "Give the worst mark and the best, like --rating-scale 1-5."
    )


def read_rating(cell: str, scale: RatingScale | None, where: str) -> float | None:
    """The cell's mark from 0 to 1, or None if nobody gave one."""
    text = _fold(cell)
    if text in _UNRATED:
        return None
    if text in _WORDS:
        return _WORDS[text]
    mark = _mark(text)
    if mark is None:
        raise InputError(
            f"{where}: {cell!r:.40} is not a rating. Use numbers, or words such as yes and no, or up and "
            "down. For a column of comments, pass --feedback."
        )
    if scale is None or not min(scale) <= mark.number <= max(scale):
        raise InputError(
            f"{where}: the rating {cell!r:.40} is not on the scale of {scale or 'the other rows'}. "
            "Empty the cell if it means no rating, or pass another --rating-scale."
        )
    return abs((mark.number - scale.worst) / (scale.best - scale.worst))


def _fold(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).strip("['\"] ")  # some exports put each mark in a list
    words = text.casefold().replace("_", " ").replace("−", "-").split()
    return _DECORATION.sub("", " ".join(words))


def _mark(text: str) -> _Mark | None:
    if stars := _STARS.fullmatch(text):
        return _Mark(len(stars[1]), len(text) if "☆" in text else None)
    match = _MARK.fullmatch(text)
    if match is None:
        return None
    number, out_of, percent = match.groups()
    if percent:
        return _Mark(_number(number), 100)
    return _Mark(_number(number), int(out_of) if out_of else None)


def _number(text: str) -> float:
    return float(text.replace(",", "."))
