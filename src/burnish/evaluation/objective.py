"""What the search ranks by, and what the verdict tests."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from burnish.core.prompts import Prompts
from burnish.core.results import Change, GuardCheck, Interval, Preference
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.outcome import Outcome, Outcomes, Paired, scores_of
from burnish.evaluation.stats import mean_interval, paired_interval, rows_to_settle


class Objective:
    """The mean score, inside some guards. Other objectives change one part of that."""

    preference: Preference | None = None  # for varied or consistent answers, where it has one

    def __init__(self, guards: Sequence[Guard] = ()) -> None:
        self.guards = guards

    def row_value(self, outcome: Outcome) -> float | None:
        """What one row is worth. A search ranks by the mean of these, less the `penalty`."""
        return outcome.score

    def penalty(self, prompts: Prompts, outcomes: Outcomes) -> float:
        """What is taken off the mean of the rows' values."""
        return 0.0

    def summarize(self, outcomes: Outcomes) -> tuple[float, Interval]:
        """One prompt's score on rows that all have one, and its 95% interval."""
        scores = scores_of(outcomes.values())
        return fmean(scores), mean_interval(scores)

    def compare(self, pairs: Sequence[Paired], alpha: float) -> Change:
        """The scores before and after, and an interval for the gain. No bonus or penalty counts here."""
        before = scores_of(pair.before for pair in pairs)
        after = scores_of(pair.after for pair in pairs)
        return Change(
            before=fmean(before), after=fmean(after), interval=paired_interval(before, after, alpha=alpha)
        )

    def rows_to_settle(self, pairs: Sequence[Paired], alpha: float, margin: float = 0.0) -> int | None:
        """About how many rows like these would prove the gain to be above `-margin`. None if it is not."""
        before = scores_of(pair.before for pair in pairs)
        after = scores_of(pair.after for pair in pairs)
        return rows_to_settle(before, after, alpha=alpha, margin=margin)

    def check_guards(self, prompts: Prompts, pairs: Sequence[Paired]) -> list[GuardCheck]:
        checks = (guard.check(prompts, pairs) for guard in self.guards)
        return [check for check in checks if check]

    def objection(self, prompts: Prompts, pairs: Sequence[Paired]) -> str | None:
        """Why these prompts may not lead a search, going by the rows that they share with the original."""
        for guard in self.guards:
            if objection := guard.objection(prompts, pairs):
                return f"failed the guard {guard.name}: {objection}"
        return None

    def observe(self, scores: Sequence[float], entropies: Sequence[float]) -> None:
        """Told the mean score and entropy of each candidate so far, for an objective that learns."""


class Adjusted(Objective):
    """Another objective, with a change to what the search ranks by. The verdict stays that one's."""

    def __init__(self, inner: Objective) -> None:
        super().__init__(inner.guards)
        self._inner = inner

    def row_value(self, outcome: Outcome) -> float | None:
        return self._inner.row_value(outcome)

    def penalty(self, prompts: Prompts, outcomes: Outcomes) -> float:
        return self._inner.penalty(prompts, outcomes)

    def summarize(self, outcomes: Outcomes) -> tuple[float, Interval]:
        return self._inner.summarize(outcomes)

    def compare(self, pairs: Sequence[Paired], alpha: float) -> Change:
        return self._inner.compare(pairs, alpha)

    def rows_to_settle(self, pairs: Sequence[Paired], alpha: float, margin: float = 0.0) -> int | None:
        return self._inner.rows_to_settle(pairs, alpha, margin)

    def objection(self, prompts: Prompts, pairs: Sequence[Paired]) -> str | None:
        return self._inner.objection(prompts, pairs)

    def observe(self, scores: Sequence[float], entropies: Sequence[float]) -> None:
        self._inner.observe(scores, entropies)


class LengthPenalty(Adjusted):
    """Takes `per_doubling` off the score for each doubling of the tokens that a call reads."""

    def __init__(self, inner: Objective, per_doubling: float, length: Callable[[Prompts], int]) -> None:
        super().__init__(inner)
        self._per_doubling = per_doubling
        self._length = length

    def penalty(self, prompts: Prompts, outcomes: Outcomes) -> float:
        return super().penalty(prompts, outcomes) + self._per_doubling * math.log2(self._length(prompts))
