"""Metrics for short free text. A target that is a JSON list of strings means any one of them."""

import re
from collections import Counter

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.providers.reasoning import without_thinking
from burnish.scoring.answers.extract import bare, fold, stated_answer, whole, words
from burnish.scoring.metrics.metric import Metric, quoted, right_or_wrong, target_of
from burnish.scoring.metrics.targets import alternatives


class Exact(Metric[list[str]]):
    name = "exact"
    rule = "Its answer must be the right one exactly, apart from case and spacing."
    explains = False

    def expect(self, row: Row) -> list[str]:
        target = target_of(row)
        return [*alternatives(target), target]  # the list itself may be what is asked for

    def grade(self, expected: list[str], output: str) -> Score:
        answer = stated_answer(output)
        given = {bare(answer), bare(without_thinking(output))}
        right = any(bare(text) in given for text in expected)
        return right_or_wrong(right, answer or None, f"exactly {quoted(expected[0])}")

    def instruction(self) -> str:
        return "Answer the following. Reply with only the answer."


class Contains(Metric[list[str]]):
    name = "contains"
    rule = "It must contain the right answer word for word."

    def expect(self, row: Row) -> list[str]:
        return alternatives(target_of(row))

    def grade(self, expected: list[str], output: str) -> Score:
        text = without_thinking(output)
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
        answer = stated_answer(output)
        given = _word_counts(answer)
        value, target = max((_f1(given, _word_counts(text)), text) for text in expected)
        if value == 1 or not answer:
            return right_or_wrong(value == 1, answer or None, quoted(target))
        wanted = _word_counts(target)
        missing, extra = (wanted - given).total(), (given - wanted).total()
        return Score(value, answer, f"Expected {quoted(target)}. Words missing: {missing}; extra: {extra}.")


def _word_counts(text: str) -> Counter[str]:
    return Counter(words(text) or text.split())


def _f1(given: Counter[str], wanted: Counter[str]) -> float:
    return 2 * (given & wanted).total() / (given.total() + wanted.total())
