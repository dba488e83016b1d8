"""Customers' personal details stay out of a prompt."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import islice

from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck
from burnish.core.rows import Row
from burnish.data.personal import STAND_INS, Detail, personal_details, with_stand_ins
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.outcome import Paired
from burnish.scoring.answers.extract import words
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task

_QUOTE = 8  # this many words in a row are a quote, and so is all of a shorter row
_SHORTEST_QUOTE = 2
_ROWS_A_WORD = 20
_TOKEN = re.compile(r"\d{1,4}|[\u4e00-\u9fff]|[^\W\d_]+")
_COMMON = 3  # what this many rows share is the task's wording, and no one row's
_LAST_DIGITS = 4  # of a card or account number, which are enough to tell it by


class PrivacyGuard(Guard):
    name = "privacy"

    def __init__(self, task: Task, scorer: Scorer) -> None:
        super().__init__(task, scorer)
        self._details: dict[str, set[Detail]] = {}
        self._details_in = cache(personal_details)

    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        if leaks := self._leaks(self._added(prompts)):
            kinds = ", ".join(sorted({detail.kind for detail in leaks}))
            return self.failed(f"It holds personal details from the rows: {kinds}.")
        return self.held("It holds no personal detail from the rows.")

    def mend(self, prompts: Prompts) -> Prompts:
        """Put a stand-in in the place of each detail."""
        leaks = sorted(self._leaks(self._added(prompts)), key=lambda detail: -len(detail.text))
        for name, text in prompts.items() if leaks else ():
            for detail in leaks:
                text = _pattern(detail).sub(STAND_INS[detail.kind], text)
            prompts = prompts.with_text(name, text)
        return prompts

    def fault(self, prompts: Prompts) -> str | None:
        if self.task.settings.no_examples and self.quoted_rows(prompts):
            return "quotes a row"
        return None

    def quoted_rows(self, prompts: Prompts) -> list[int]:
        """The numbers of the search rows whose text these prompts hold, and the original does not."""
        added = self._added(prompts)
        said, original = _spaced(added), _spaced(" ".join(self.task.prompts.values()))
        vocabulary, triples = set(said.split()), _triples(added)
        rows_by_quote = defaultdict(list)
        for row in self.task.rows if added else ():
            if _may_be_quoted(row, vocabulary, triples):
                for quote in _quotes(row):
                    if quote in said and quote not in original:
                        rows_by_quote[quote].append(row.number)
        telling = [numbers for numbers in rows_by_quote.values() if len(numbers) < _COMMON]
        # A row that many others resemble is still named, if nothing tells which of them was quoted.
        return sorted(
            {number for numbers in telling or rows_by_quote.values() for number in numbers[:_COMMON]}
        )

    def _leaks(self, added: str) -> set[Detail]:
        """The rows' details that the text holds, and that the original prompt and the labels do not."""
        public = "\n".join([*self.task.prompts.values(), *self.scorer.labels])
        leaks = set()
        # Reading only the rows that share a word with the text keeps this quick on many rows.
        for word in set(_TOKEN.findall(added.casefold())) - set(_TOKEN.findall(public.casefold())):
            for detail in self._details_near(word):
                if _pattern(detail).search(added) and not _pattern(detail).search(public):
                    leaks.add(detail)
        return leaks

    def _details_near(self, word: str) -> set[Detail]:
        """The details in the first few rows that have this word."""
        if word not in self._details:
            texts = islice(
                (text for text, folded in self._texts if word in folded and _has(folded, word)), _ROWS_A_WORD
            )
            self._details[word] = {
                part for text in texts for whole in self._details_in(text) for part in _parts(whole)
            }
        return self._details[word]

    @cached_property
    def _texts(self) -> list[tuple[str, str]]:
        return [(text, text.casefold()) for text in map(_all_text, self.task.rows)]

    def _added(self, prompts: Prompts) -> str:
        """The lines that the original does not have."""
        old = {line for text in self.task.prompts.values() for line in text.splitlines()}
        return "\n".join(line for text in prompts.values() for line in text.splitlines() if line not in old)


def _all_text(row: Row) -> str:
    return "\n".join([row.input, row.target or "", *(turn.text for turn in row.history), *row.follow_ups])


def _has(text: str, word: str) -> bool:
    """As a whole word; digits and Chinese characters may be part of a longer run."""
    return not (word.isascii() and word.isalpha()) or bool(re.search(rf"(?<![a-z]){word}(?![a-z])", text))


def _parts(detail: Detail) -> list[Detail]:
    """A surname alone names someone too, and so do the last digits of a card."""
    if detail.kind == "name":
        return [
            detail,
            *(Detail("name", part) for part in detail.text.split() if part.istitle() and len(part) > 2),
        ]
    digits = re.sub(r"\D", "", detail.text)
    if detail.kind == "number" and not re.fullmatch(r"(19|20)\d\d|\d\d00", digits[-_LAST_DIGITS:]):
        return [detail, Detail("number", digits[-_LAST_DIGITS:])]
    return [detail]


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _may_be_quoted(row: Row, vocabulary: set[str], triples: set[tuple[str, ...]]) -> bool:
    """A quick test that rules out most rows."""
    if not row.input.isascii():
        return True
    tokens = re.findall(r"\w+", row.input.casefold())
    if len(tokens) > 2 * _QUOTE:
        return not triples.isdisjoint(_triples(row.input))
    return 3 * sum(token in vocabulary for token in tokens) >= min(len(tokens), _QUOTE)


def _triples(text: str) -> set[tuple[str, ...]]:
    tokens = re.findall(r"\w+", text.casefold())
    return set(zip(tokens, tokens[1:], tokens[2:], strict=False))


def _quotes(row: Row) -> set[str]:
    """Each run of words that would be a quote of the row, as it is or with stand-ins."""
    quotes = set()
    for text in {row.input, with_stand_ins(row.input, personal_details(row.input))}:
        said = words(text)
        length = min(len(said), _QUOTE)
        if length >= _SHORTEST_QUOTE:
            quotes |= {
                f" {' '.join(said[start : start + length])} " for start in range(len(said) - length + 1)
            }
    return quotes


def _pattern(detail: Detail) -> re.Pattern[str]:
    """The detail as whole words. A number is found however it is spaced, and a name only as it is cased."""
    if detail.kind == "number":
        return re.compile(rf"(?<!\d){'[ .()-]{0,2}'.join(re.findall(r'[0-9]', detail.text))}(?!\d)")
    one_word_name = detail.kind == "name" and " " not in detail.text
    return re.compile(rf"(?<!\w){re.escape(detail.text)}(?!\w)", 0 if one_word_name else re.IGNORECASE)
