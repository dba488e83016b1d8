"""Finds personal details in a text: addresses, long numbers and people's names.

It goes by patterns and by lists of common names, and would rather take a shop for a person than miss one.
"""

import re
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

Kind = Literal["email address", "number", "street address", "name"]
STAND_INS: dict[Kind, str] = {
    "email address": "[email]",
    "number": "[number]",
    "street address": "[address]",
    "name": "[name]",
}

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_DIGIT, _FEWEST_DIGITS = re.compile(r"\d"), 4  # in a number that could identify someone
_DATE = re.compile(
    r"\d{4}[-.]\d\d[-.]\d\d|\d\d?[-.]\d\d?[-.]\d{4}|\d+\.\d{1,2}|(?:19|20)\d\d[ -]+(?:19|20)\d\d"
)
_NUMBER = re.compile(
    r"(?P<iban>\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?\d{1,3})?\b)"
    r"|(?P<long>(?<![\d,.])\+?\(?\d(?:[ .()-]{0,2}\d){6,}(?!\d))"
    r"|(?i:\b(?:card|account|acct|a/c|ending|ends|digits|pin|ssn|phone|tel|passport)\b|\*{3}|x{4})"
    r"(?i:[ :#.*-]|number|no|in|with|is|are){0,8}(?P<cued>[A-Z]{0,3}-?\d{4,}(?:[ -]\d{2,})*)"
)
_STREET_KINDS = "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Boulevard|Blvd|Court|Ct|Way|Place|Terrace"
_STREET = re.compile(
    rf"\b\d{{1,5}}[A-Za-z]?,? (?:[A-Z][\w'.-]* ){{1,3}}(?i:{_STREET_KINDS})\b"
    r"|\b\d{1,5} (?:[a-z]+ ){1,2}(?:street|road|avenue|lane|boulevard)\b"
    r"|\b[A-Z][\w-]+(?:stra(?:ss|ß)e|str\.|weg|gasse|laan|straat) \d{1,4}\b"
    r"|\b(?:\d{1,4},? )?(?i:rue|calle|avenida|rua) (?:[\w'-]+ ){0,3}[A-Z][\w'-]+(?:,? \d{1,4})?"
    r"|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]{2} \d{5}(?:-\d{4})?\b"
)
_WORD = re.compile(r"[^\W\d_]+(?:['’-](?!s\b)[^\W\d_]+)*")
_CAPITALIZED = r"[A-ZÀ-ÞĀ-Ž][^\W\d_A-Z]+(?:['’-]?[A-Z][^\W\d_]+)?"
_INTRODUCED = re.compile(
    r"(?:\b(?i:my name is|my name's|this is|i am|i'm|dear|mrs?|ms|miss|dr|prof|named|name"
    r"|signed|from:|regards|sincerely|thanks|thank you|cheers|best|yours)[.,:]?\s+|(?:^|\s)[-–—] ?)"
    rf"({_CAPITALIZED}(?: (?:van |von |de |al-|[A-Z]\. )?{_CAPITALIZED}){{0,2}})"
    rf"|({_CAPITALIZED}(?: {_CAPITALIZED})?) here\b"
    r"|(?i:my name is )([^\W\d_]+(?: (?!and\b|i\b)[^\W\d_]+)?)"
    r"|(?:我叫|我是|姓名[:：]?)([\u4e00-\u9fff]{2,3})(?![\u4e00-\u9fff])"
)
# Searching for that pattern is slow, and in plain ASCII without a dash it needs one of these words.
_CUE_WORDS = "name named this am i'm dear mr mrs ms miss dr prof signed from regards sincerely thanks thank"
_CUES = frozenset([*_CUE_WORDS.split(), "cheers", "best", "yours", "here"])
_LOCALES = (
    "en",
    "en_US",
    "en_GB",
    "en_IN",
    "es_ES",
    "de_DE",
    "fr_FR",
    "it_IT",
    "pt_BR",
    "nl_NL",
    "pl_PL",
    "tr_TR",
)
_COMMONEST_LOCALES = ("en_US", "en_GB")
# Given names that are everyday words too. They count only before a surname.
_EVERYDAY = """
    amber angel april august autumn bill bob brandy carol chase christian cliff crystal dale dawn dean
    destiny diamond don drew faith frank gene glen grace graham grant guy hazel heather holly hope hunter
    iris jack jade joy june lance lily mark mason max may melody misty norman pat patty penny raven ray rich
    rob robin rose rosemary ruby sandy sherry sue summer terry tom will
"""
_EVERYDAY_NAMES = frozenset(_EVERYDAY.split())


class Detail(NamedTuple):
    kind: Kind
    text: str


class _Names(NamedTuple):
    """In lower case."""

    commonest: frozenset[str]  # given names that are plain enough to stand alone, in any case
    given: frozenset[str]
    family: frozenset[str]


def personal_details(text: str) -> list[Detail]:
    details = []
    if "@" in text:
        details += [Detail("email address", found) for found in _EMAIL.findall(text)]
        text = _EMAIL.sub("\n", text)
    digits = len(_DIGIT.findall(text))
    if digits >= _FEWEST_DIGITS:
        numbers = (match[match.lastgroup or 0] for match in _NUMBER.finditer(text))
        details += [Detail("number", number) for number in numbers if not _DATE.fullmatch(number)]
    if digits and (streets := _STREET.findall(text)):
        details += [Detail("street address", found) for found in streets]
        text = _STREET.sub("\n", text)
    return details + [Detail("name", name) for name in _people(text)]


def with_stand_ins(text: str, details: list[Detail]) -> str:
    for detail in sorted(details, key=lambda each: -len(each.text)):
        whole_words = rf"(?<![^\W\u4e00-\u9fff]){re.escape(detail.text)}(?!\w)"
        text = re.sub(whole_words, STAND_INS[detail.kind], text)
    return text


def without(text: str, details: list[Detail]) -> str:
    for detail in details:
        text = text.replace(detail.text, " ")
    return text


def _people(text: str) -> list[str]:
    names = _names()
    said = set(_WORD.findall(text.lower()))
    people = []
    if not (_CUES.isdisjoint(said) and text.isascii() and "-" not in text):
        people += [next(filter(None, match.groups())) for match in _INTRODUCED.finditer(text)]
    if names.given.isdisjoint(said):
        return people
    for first in _WORD.finditer(text):
        given = first[0].lower()
        if given not in names.given:
            continue
        adjacent = _WORD.match(text, first.end() + 1) if text.startswith(" ", first.end()) else None
        if adjacent and _is_full_name(first[0], adjacent[0], names):
            people.append(text[first.start() : adjacent.end()])
        elif given in names.commonest or _is_proper_noun(first, text):
            people.append(first[0])
    return people


def _is_full_name(given: str, following: str, names: _Names) -> bool:
    is_surname = following.lower() in names.family
    if given.istitle() and following[0].isupper() and len(following) > 1:
        return is_surname or given.lower() not in _EVERYDAY_NAMES
    return is_surname and given.lower() in names.commonest


def _is_proper_noun(word: re.Match[str], text: str) -> bool:
    """Whether it has a capital that the start of a sentence does not explain."""
    before = text[max(0, word.start() - 2) : word.start()]
    in_a_sentence = len(before) == 2 and before[1] == " " and (before[0].isalpha() or before[0] == ",")
    return (
        in_a_sentence
        and word[0].istitle()
        and len(word[0]) > 2
        and word[0] not in ("April", "May", "June", "August")
    )


@cache
def _names() -> _Names:
    """From Faker's tables, which follow each country's statistics."""
    tables = {locale: import_module(f"faker.providers.person.{locale}").Provider for locale in _LOCALES}

    def gathered(kind: str, locales: tuple[str, ...]) -> frozenset[str]:
        return frozenset(name.lower() for locale in locales for name in getattr(tables[locale], kind))

    commonest = gathered("first_names", _COMMONEST_LOCALES) - _EVERYDAY_NAMES
    return _Names(commonest, gathered("first_names", _LOCALES), gathered("last_names", _LOCALES))
