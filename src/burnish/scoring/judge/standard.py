"""What the user wants of an answer, in their own words."""

import re
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.core.texts import quoted
from burnish.task.settings import Settings

RULE, CRITERION = "rule", "criterion"  # how their names begin, in a score's criteria and a result's slices
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?;])\s+|[\n。！；]")
_HARD = re.compile(r"\b(?:never|must(?:n['’]t)?)\b(?!-)|必须|禁止|绝不", re.IGNORECASE)


class Standard(NamedTuple):
    requirements: str | None = None
    rubric: str | None = None
    criteria: tuple[str, ...] = ()  # each is scored alone
    rules: tuple[str, ...] = ()  # each is checked alone, and must not be broken

    @property
    def further_calls(self) -> int:
        """That the criteria and the rules take for one answer."""
        return len(self.criteria) + len(self.rules)

    def describe(self) -> str:
        """The criteria and the rules, for the optimizer."""
        lines = [f"\nA judge scores this alone: {each}" for each in self.criteria]
        lines += [f"\nNo reply may break this rule: {each}" for each in self.rules]
        return quoted("".join(lines))


def standard_of(settings: Settings) -> Standard:
    """A sentence of the requirements that says "never" or "must" is a rule too."""
    sentences = _SENTENCE_END.split(settings.requirements or "")
    implied = [sentence.lstrip(" -*") for sentence in sentences if _HARD.search(sentence)]
    return Standard(
        settings.requirements,
        settings.rubric,
        _distinct(CRITERION, [*settings.criterion]),
        _distinct(RULE, [*settings.rule, *implied]),
    )


def is_rule(name: str) -> bool:
    """Whether this name, of a criterion of a score or of a slice, is a hard rule's."""
    return name.startswith(f"{RULE} ")


def _distinct(setting: str, texts: list[str]) -> tuple[str, ...]:
    tidy = [" ".join(text.split()).rstrip(" .;") for text in texts]
    if not all(tidy):
        raise InputError(f"A {setting} is empty. Write it out, or remove it.")
    return tuple(dict.fromkeys(tidy))
