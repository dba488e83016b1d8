"""A prompt in a search, and what became of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from burnish.core.prompts import Prompts
from burnish.search.proposing.optimizer import Example


@dataclass(eq=False)
class Candidate:
    id: int
    prompts: Prompts
    round: int
    origin: str  # how it was made, in a few words
    parents: tuple[Candidate, ...] = ()
    score: float | None = None  # on the search rows that it has met, without any bonus
    entropy: float | None = None
    rows: int = 0  # how many those are
    fate: str = "not raced"
    evidence: Sequence[Example] = ()  # what the optimizer was shown when it wrote this
