"""Which of several rates have fallen by more than chance explains."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

_EXACT_UP_TO = 500  # changed rows; beyond this the normal curve is as good
_LOST_BY_CHANCE = 0.25  # the most that a row is right before and wrong after, if both prompts are as good


@dataclass
class Tally:
    """One rate under two prompts, on the same rows."""

    rows: int = 0
    before: float = 0.0
    after: float = 0.0
    lost: int = 0  # rows on which it fell
    gained: int = 0

    def add(self, before: float, after: float) -> None:
        self.rows += 1
        self.before += before
        self.after += after
        self.lost += after < before
        self.gained += after > before

    def __str__(self) -> str:
        return f"{self.before / self.rows:.0%} → {self.after / self.rows:.0%} on {self.rows:,} rows"


def fallen(tallies: Mapping[str, Tally], alpha: float) -> list[str]:
    """The names of those that fell. Where none truly did, the chance of naming any is about `alpha`.

    Each gets a sign test. Most labels change on too few rows to look bad by chance, so the correction for
    testing many counts only what each could show (Tarone, 1990).
    """
    changed = [tally.lost + tally.gained for tally in tallies.values()]
    given_up_by_chance = sum(_LOST_BY_CHANCE**tally.before for tally in tallies.values() if tally.before >= 3)
    names = []
    for name, tally in tallies.items():
        if tally.after >= tally.before:
            continue
        p_value = _at_least(tally.lost, tally.lost + tally.gained)
        any_as_bad = sum(_chance_of(p_value, rows) for rows in changed)
        # A rare label has too few rows for a sign test, even if all of them are lost.
        given_up = not tally.after and tally.before >= 3
        as_rare = min(given_up_by_chance, len(tallies) * _LOST_BY_CHANCE**tally.before)
        if any_as_bad <= alpha or (given_up and as_rare <= alpha):
            names.append(name)
    return names


def _chance_of(p_value: float, rows: int) -> float:
    """That a sign test on so many changed rows gives this p-value, or a smaller one, by chance."""
    if rows > _EXACT_UP_TO:
        return p_value
    return max((tail for tail in _tails(rows) if tail <= p_value), default=0.0)


def _at_least(lost: int, rows: int) -> float:
    """The chance of so many losses, or more, in so many tosses of a coin."""
    if rows > _EXACT_UP_TO:
        return math.erfc((2 * lost - 1 - rows) / math.sqrt(2 * rows)) / 2
    return _tails(rows)[lost]


@cache
def _tails(rows: int) -> list[float]:
    ways, tails = 0, []
    for lost in range(rows, -1, -1):
        ways += math.comb(rows, lost)
        tails.append(ways / 2**rows)
    return tails[::-1]
