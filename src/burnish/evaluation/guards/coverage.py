"""No label, field or criterion is given up for a higher mean."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck, Slice
from burnish.core.rows import Row
from burnish.evaluation.guards import hard_rules
from burnish.evaluation.guards.falls import Tally, fallen
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.outcome import Outcome, Paired
from burnish.scoring.judge.standard import is_rule
from burnish.scoring.scorer import Scorer

ALPHA = 0.03  # with the form's, under 5% of sound prompts are blocked
_SEARCH_ALPHA = 0.1
_DOUBTFUL = 0.7  # of the original's recall
_ROWS_A_DOUBT, _ROWS_UNTRIED, _MOST_DOUBTS = 4, 3, 3


class CoverageGuard(Guard):
    name = "coverage"

    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        tallies = tally_slices(self.scorer, pairs)
        if not tallies:
            return None
        if falls := _describe_falls(tallies, ALPHA):
            return self.failed(falls)
        return self.held(f"None of {len(tallies):,} labels, fields or criteria fell by more than chance.")

    def objection(self, prompts: Prompts, pairs: Sequence[Paired]) -> str | None:
        return _describe_falls(tally_slices(self.scorer, pairs), _SEARCH_ALPHA)

    def rows_to_try(self, pairs: Sequence[Paired], unmet: Sequence[Row]) -> list[Row]:
        """More rows of the labels that look far worse so far, and of rare ones that are untried."""
        tallies = tally_slices(self.scorer, pairs)
        doubts = [name for name, tally in tallies.items() if tally.after < _DOUBTFUL * tally.before]
        doubts.sort(key=lambda name: tallies[name].after - tallies[name].before)
        wanted = Counter(dict.fromkeys(doubts[:_MOST_DOUBTS], _ROWS_A_DOUBT))
        for name in self._rare_labels[:_MOST_DOUBTS]:
            if name not in tallies:
                wanted[name] = _ROWS_UNTRIED
        rows = []
        for row in unmet if wanted else ():
            if wanted[name := _label_slice(self.scorer, row)]:
                wanted[name] -= 1
                rows.append(row)
        return rows

    @cached_property
    def _rare_labels(self) -> list[str]:
        """Those with under half of an even share of the rows, rarest first."""
        counts = Counter(filter(None, (_label_slice(self.scorer, row) for row in self.task.rows)))
        return [name for name, rows in counts.most_common()[::-1] if 2 * rows * len(counts) < counts.total()]


def slices(scorer: Scorer, pairs: Sequence[Paired]) -> list[Slice]:
    """The score on each label, field, criterion and hard rule, as a result keeps them."""
    tallies, rules = tally_slices(scorer, pairs), hard_rules.tally_rules(pairs)
    falls = fallen(tallies, ALPHA) + fallen(rules, hard_rules.ALPHA)
    return [
        Slice(
            name=name,
            rows=each.rows,
            before=each.before / each.rows,
            after=each.after / each.rows,
            fell=name in falls,
        )
        for name, each in sorted((tallies | rules).items())
    ]


def tally_slices(scorer: Scorer, pairs: Sequence[Paired]) -> dict[str, Tally]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    for row, before, after in pairs:
        if label := _label_slice(scorer, row):
            tallies[label].add(before.score or 0.0, after.score or 0.0)
        old, new = _criteria(before), _criteria(after)
        if any(score.error for score in after.scores):  # it was scored on nothing, and so met nothing
            new = dict.fromkeys(old, 0.0) | new
        for name, value in old.items():
            if name in new and not is_rule(name):  # a rule has a stricter guard
                tallies[name].add(value, new[name])
    return dict(tallies)


def _label_slice(scorer: Scorer, row: Row) -> str:
    label = scorer.label_of(row)
    return f"label {label}" if label else ""


def _criteria(outcome: Outcome) -> dict[str, float]:
    if len(outcome.scores) == 1:
        return dict(outcome.scores[0].criteria)
    values = defaultdict(list)
    for score in outcome.scores:
        for name, value in score.criteria:
            values[name].append(value)
    return {name: fmean(each) for name, each in values.items()}


def _describe_falls(tallies: dict[str, Tally], alpha: float) -> str | None:
    falls = [f"{name} fell: {tallies[name]}" for name in fallen(tallies, alpha)]
    return f"The {'; the '.join(falls)}." if falls else None
