"""What the leader is known to get right and wrong."""

from collections import Counter
from collections.abc import Callable, Iterable
from statistics import fmean

from burnish.core.rows import Row
from burnish.evaluation.outcome import Outcome, Outcomes
from burnish.search.scoreboard import FULL_MARKS


class Ledger(dict[Row, Outcome]):
    """Each row's latest outcome under any leader.

    A small edit leaves most rows as they were, so a new leader inherits these and does not pay for them.
    """

    def __init__(self, label_of: Callable[[Row], str | None]) -> None:
        super().__init__()
        self._label_of = label_of

    def note(self, outcomes: Outcomes) -> None:
        self.update({row: outcome for row, outcome in outcomes.items() if outcome.score is not None})

    def forget(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self.pop(row, None)

    def without(self, rows: Iterable[Row]) -> Ledger:
        rest = Ledger(self._label_of)
        rest.update(self)
        rest.forget(rows)
        return rest

    def errors(self) -> list[Row]:
        """Those of the commonest confusion come first, and of equals the worst."""
        errors = [row for row, outcome in self.items() if (outcome.score or 0) < FULL_MARKS]
        counts = Counter(self._confusion(row) for row in errors)
        return sorted(errors, key=lambda row: (-counts[self._confusion(row)], self[row].score or 0))

    def successes(self) -> list[Row]:
        return [row for row, outcome in self.items() if (outcome.score or 0) >= FULL_MARKS]

    def confusions(self) -> Counter[tuple[str, str | None]]:
        """How often each wrong answer was given for each right one."""
        return Counter(map(self._confusion, self.errors()))

    def mean(self) -> float:
        return fmean(outcome.score or 0 for outcome in self.values()) if self else 0.0

    def _confusion(self, row: Row) -> tuple[str, str | None]:
        return self._label_of(row) or row.target or "", self[row].answer
