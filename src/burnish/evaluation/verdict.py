"""From two prompts' outcomes on the same rows to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from burnish.core.results import Change, GuardCheck, Test, Verdict, WinRate
from burnish.evaluation.objective import Objective
from burnish.evaluation.outcome import Paired
from burnish.evaluation.stats import look_alpha, mean_interval, paired_interval
from burnish.scoring.scorer import Match, Pairing


@dataclass(frozen=True)
class Goal:
    """What a new prompt must be shown to do. By default, to score higher.

    Attributes:
        margin: The loss of score that is put up with in a cheaper prompt.
        must_save: Whether a prompt that is not cheaper is of no use, however well it scores.
        shortens: Whether the saving is to come from a shorter prompt, and not from another model.
    """

    margin: float = 0.0
    must_save: bool = False
    shortens: bool = False

    def verdict(self, test: Test, guards: Sequence[GuardCheck], *, cheaper: bool) -> Verdict:
        if self.must_save and test.rows and not cheaper:
            return "no_gain"
        return verdict_of(test, guards, self.margin if cheaper else 0.0)


def paired_test(
    objective: Objective,
    pairs: Sequence[Paired],
    *,
    look: int = 1,
    same: bool = False,
    unscored: int = 0,
    margin: float = 0.0,
) -> Test:
    """Compare two prompts.

    Args:
        objective: What is compared.
        pairs: The rows on which both have a score.
        look: Which look at these rows this is. Each further one is stricter.
        same: Whether the two are one prompt, so that the gain is known to be 0.
        unscored: How many rows were left out.
        margin: The loss that is to be ruled out, where a gain need not be proven.
    """
    if not pairs:
        return Test(unscored=unscored, margin=margin)
    alpha = look_alpha(look)
    found = objective.compare(pairs, alpha)
    gain = round(found.after - found.before, 12)
    interval = (0.0, 0.0) if same else found.interval
    to_settle = None
    if gain > -margin >= interval[0]:
        to_settle = objective.rows_to_settle(pairs, look_alpha(look + 1), margin)
    return Test(
        rows=len(pairs),
        original=found.before,
        optimized=found.after,
        gain=gain,
        interval=interval,
        confidence=1 - alpha,
        look=look,
        unscored=unscored,
        rows_to_settle=to_settle,
        margin=margin,
        model_written=sum(pair.row.model_written for pair in pairs),
    )


def verdict_of(test: Test, guards: Sequence[GuardCheck] = (), margin: float = 0.0) -> Verdict:
    """One interval decides both `better` and `no_worse`, so asking both adds no error."""
    if test.interval is None or test.gain is None:
        return "untested"
    if test.interval[0] <= -margin:
        return "unproven" if test.gain > -margin else "no_gain"
    if not all(check.held for check in guards):
        return "risky"
    return "better" if test.interval[0] > 0 else "no_worse"


def change(before: Sequence[float], after: Sequence[float], *, same: bool = False) -> Change:
    interval = (0.0, 0.0) if same else paired_interval(before, after)
    return Change(before=fmean(before), after=fmean(after), interval=interval)


def win_rate(matches: Sequence[Match], pairings: Sequence[Pairing]) -> WinRate | None:
    """How often the first output of each pairing won. None if no match was decided or tied."""
    wins, consistent, longer_won = [], [], []
    for match, pairing in zip(matches, pairings, strict=False):
        if match.win is None:
            continue
        wins.append(match.win)
        consistent.append(match.consistent)
        extra = len(pairing.first) - len(pairing.second)
        if match.win != 0.5 and extra:
            longer_won.append((match.win > 0.5) == (extra > 0))
    if not wins:
        return None
    return WinRate(
        rate=fmean(wins),
        interval=mean_interval(wins),
        consistency=fmean(consistent),
        longer_won=fmean(longer_won) if longer_won else None,
    )
