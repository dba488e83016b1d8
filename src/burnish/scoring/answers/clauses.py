"""Whether prose means what it mentions: a clause may deny it, doubt it, or only concede it."""

import re

from burnish.scoring.answers.languages import any_of, listed_words

_REACH = 120  # characters around a mention that are looked at
_NEGATION = rf"(?:{any_of(listed_words('negation'))}|n't\b)(?! only| just| doubt)|\bnon-"
_BREAK = re.compile(
    rf"[,;:!?\n(。、]|\.(?!\d)| [-–—] |(?<!anything ){any_of(listed_words('contrast'))}", re.IGNORECASE
)
_NEGATED = re.compile(_NEGATION, re.IGNORECASE)
_LINKS = any_of(
    "a an the to be as it this is appear appears seem seems look looks like considered deemed classified "
    "regarded call consider"
)
_NEGATED_DIRECTLY = re.compile(rf"(?:{_NEGATION})(?:[\s*_\"'`]|{_LINKS}){{0,20}}+\Z", re.IGNORECASE)
_DENIED_AFTER = re.compile(
    r"""[*"')]{0,3}(?: (?:is|are|does|would)(?: not|n't| be (?:wrong|incorrect)| wrong| incorrect)\b|\?"""
    r"|ではな|ではあり|じゃな|[가-힣]{0,4} ?(?:않|아니|아닙)| değil| ist (?:nicht|falsch))"
)
_DOUBTED = re.compile(r"\b(?:if|whether|unless|unsure|unclear|although|though|while|despite|obwohl)\b", re.I)
_TENTATIVE = re.compile(
    r"\b(?:starts?|begins?|opens?|initial(?:ly)?|first|may|might|could|seems?|sounds?|looks?|tempting)\b",
    re.I,
)
_BUT = re.compile(r"\b(?:but|yet|however)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?](?!\d)|[\n。]")


def is_meant(text: str, start: int, end: int) -> bool:
    """Whether the words at this span are asserted by their clause."""
    return not (is_negated(text, start, end) or is_doubted(text, start, end))


def is_negated(text: str, start: int, end: int) -> bool:
    _, before = _clause_before(text, start)
    return bool(_NEGATED.search(before) or _DENIED_AFTER.match(text, end))


def is_plainly_negated(text: str, start: int) -> bool:
    """As in "does not appear to be spam", which asserts the opposite. "I cannot rule out spam" does not."""
    _, before = _clause_before(text, start)
    return len(_NEGATED.findall(before)) == 1 and bool(_NEGATED_DIRECTLY.search(before))


def is_doubted(text: str, start: int, end: int) -> bool:
    """As after "if" or "although", or in "it starts out positive, but"."""
    opener, before = _clause_before(text, start)
    if _DOUBTED.search(f"{opener} {before}"):
        return True
    rest = _SENTENCE_END.split(text[end : end + _REACH], maxsplit=1)[0]
    but = _BUT.search(rest)
    return bool(but and _TENTATIVE.search(f"{before} {rest[: but.start()]}"))


def sentence_before(text: str, start: int) -> str:
    """The sentence so far."""
    return _SENTENCE_END.split(text[max(0, start - 2 * _REACH) : start])[-1]


def _clause_before(text: str, start: int) -> tuple[str, str]:
    """The word or mark that opened the clause, and the clause so far."""
    before = text[max(0, start - _REACH) : start]
    breaks = list(_BREAK.finditer(before))
    return (breaks[-1][0], before[breaks[-1].end() :]) if breaks else ("", before)
