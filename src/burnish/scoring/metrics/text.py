"""Metrics for short free text. A target that is a JSON list of strings means any one of them."""

import re
import string
from collections import Counter
from typing import NamedTuple

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.extract import UNSPACED, bare, fold, plain, whole
from burnish.scoring.answers.texts import TextReader, as_formula
from burnish.scoring.answers.thinking import final_text
from burnish.scoring.metrics.metric import Metric, quoted, right_or_wrong, target_of
from burnish.scoring.metrics.targets import alternatives

_PUNCTUATION = str.maketrans("", "", string.punctuation + "。、「」《》")
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_IS_LATEX = re.compile(r"\\(?:boxed|[dt]?frac|[(\[])|\$[^$\n]{1,200}\$")
_UNSPACED = re.compile(f"[{UNSPACED}]")


class ShortAnswer(NamedTuple):
    question: str
    accepted: list[str]


class Exact(Metric[ShortAnswer]):
    name = "exact"
    rule = "Its answer must be the right one exactly, apart from case and spacing."
    explains = False

    def expect(self, row: Row) -> ShortAnswer:
        target = target_of(row)
        return ShortAnswer(row.input, [*alternatives(target), target])  # the list itself may be asked for

    def grade(self, expected: ShortAnswer, output: str) -> Score:
        answer = TextReader(self.form, expected.question).read(output)
        given = {bare(answer or ""), bare(final_text(output))}
        right = any(bare(text) in given for text in expected.accepted)
        if answer and _IS_LATEX.search(output):
            right |= any(as_formula(text) == as_formula(answer) for text in expected.accepted)
        return right_or_wrong(right, answer, f"exactly {quoted(expected.accepted[0])}")

    def instruction(self) -> str:
        return "Answer the following. Reply with only the answer."


class Contains(Metric[list[str]]):
    name = "contains"
    rule = "It must contain the right answer word for word."

    def expect(self, row: Row) -> list[str]:
        return alternatives(target_of(row))

    def grade(self, expected: list[str], output: str) -> Score:
        text = final_text(output)
        folded = fold(text)
        for answer in expected:
            phrase = bare(answer)
            if phrase in folded and re.search(whole(phrase, re.escape(phrase)), folded):
                return Score(1.0, answer, "Right.")
        return Score(0.0, text or None, f"The output should contain {quoted(expected[0])}.")


class WordF1(Metric[list[str]]):
    name = "f1"
    rule = "It scores by the words that it shares with the right answer. Extra words cost."

    def expect(self, row: Row) -> list[str]:
        return alternatives(target_of(row))

    def grade(self, expected: list[str], output: str) -> Score:
        answer = TextReader(self.form).read_marked(output) or ""
        given = _word_counts(answer)
        value, target = max((_f1(given, _word_counts(text)), text) for text in expected)
        if value == 1 or not answer:
            return right_or_wrong(bool(answer), answer or None, quoted(target))
        wanted = _word_counts(target)
        missing = (wanted - given).total()
        extra = (given - wanted).total()
        return Score(value, answer, f"Expected {quoted(target)}. Words missing: {missing}; extra: {extra}.")


def _word_counts(text: str) -> Counter[str]:
    """SQuAD's words: in lower case, without punctuation or articles. Chinese goes by character."""
    text = plain(text).lower().translate(_PUNCTUATION)
    spaced = _UNSPACED.sub(r" \g<0> ", _ARTICLE.sub(" ", text))
    return Counter(spaced.split())


def _f1(given: Counter[str], wanted: Counter[str]) -> float:
    if not (given and wanted):
        return float(given == wanted)
    return 2 * (given & wanted).total() / (given.total() + wanted.total())
