"""Reads a judge's written reply. What is not plainly a verdict or a score is neither."""

import re

from burnish.providers.reasoning import without_thinking

_VERDICTS = {"a": "A", "b": "B", "t": "T", "tie": "T"}
_NUMBER = re.compile(r"(\d{1,3}(?:\.\d{1,6})?) ?(?:%|/ ?100)?")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s*")


def read_verdict(reply: str) -> str | None:
    """A, B or T."""
    value = _value(reply, "verdict", "verdict|winner")
    return _VERDICTS.get(value.casefold().removeprefix("answer ")) if value else None


def read_yes_or_no(reply: str) -> bool | None:
    said = _value(reply, "verdict", "verdict") or without_thinking(reply).strip(" .*")
    return {"yes": True, "no": False}.get(said.casefold())


def read_score(reply: str) -> float | None:
    """From 0 to 1."""
    number = _NUMBER.fullmatch(_value(reply, "score", "score") or "")
    return float(number[1]) / 100 if number and float(number[1]) <= 100 else None


def read_reasons(reply: str) -> str:
    text = without_thinking(reply)
    reasons = _tagged(text, "reasons") or re.split(r"(?i)<(?:score|verdict|points)>", text, maxsplit=1)[0]
    return " ".join(reasons.split())[:600]


def read_points(reply: str) -> tuple[str, ...]:
    lines = (_tagged(without_thinking(reply), "points") or "").splitlines()
    return tuple(point[:200] for line in lines if (point := _BULLET.sub("", line).strip()))[:5]


def _value(reply: str, tag: str, keys: str) -> str | None:
    """The last tag's content. An untagged value must be the whole reply, as prose may quote an answer."""
    text = without_thinking(reply)
    value = _tagged(text, tag)
    if value is None and (
        alone := re.fullmatch(rf'(?is)\W{{0,9}}(?:{keys})["*]{{0,2}} ?: ?(.{{1,24}})', text)
    ):
        value = alone[1]
    return value and value.strip(" \n*`\"'[]().}")


def _tagged(text: str, tag: str) -> str | None:
    *before, last = re.split(rf"(?i)<{tag}>", text)
    content, *after = re.split(rf"(?i)</{tag}>", last, maxsplit=1)
    return content.strip() if before and after else None
