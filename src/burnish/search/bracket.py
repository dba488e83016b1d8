"""A knock-out tournament, in which two candidates' outputs are compared row by row."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from burnish.evaluation.outcome import Paired
from burnish.scoring.scorer import Match, Pairing
from burnish.search.candidate import Candidate
from burnish.search.search import Search

_REASONS_A_MATCH = 2
_MOST_REASONS, _MOST_POINTS = 6, 8


class Played(NamedTuple):
    winner: Candidate
    reasons: list[str]
    points: list[str]


async def play(search: Search, seeds: Sequence[Candidate]) -> Played:
    """Best meets worst, and the middle one gets a bye. A tie goes to the higher seed."""
    alive, reasons, points = list(seeds), list[str](), list[str]()
    while len(alive) > 1:
        upper_half = alive[: len(alive) // 2]
        for high, low in zip(upper_half, alive[::-1], strict=False):
            matches = await _match(search, high, low)
            wins = [match.win for match in matches if match.win is not None]
            upset = bool(wins) and fmean(wins) < 0.5
            winner, loser = (low, high) if upset else (high, low)
            alive.remove(loser)
            loser.fate = f"lost a match to candidate {winner.id}"
            for match in [match for match in matches if match.reasons][:_REASONS_A_MATCH]:
                reasons.append(match.reasons)
                points += match.points
    return Played(alive[0], _latest(reasons, _MOST_REASONS), _latest(points, _MOST_POINTS))


async def _match(search: Search, high: Candidate, low: Candidate) -> list[Match]:
    pairs = search.scoreboard.pairs(low, high)
    pairings = [Pairing(row, first.outputs[0], second.outputs[0]) for row, second, first in pairs]
    matches = await search.evaluator.scorer.matches(
        pairings[: search.procedure.match_pairings], explained=True
    )
    return matches or [_by_scores(pair) for pair in pairs]


def _by_scores(pair: Paired) -> Match:
    """Right answers settle it, and the loser's feedback is the reason."""
    gap = (pair.after.score or 0.0) - (pair.before.score or 0.0)
    if not gap:
        return Match(0.5)
    loser = pair.before if gap > 0 else pair.after
    return Match(0.5 + gap / 2, reasons=loser.feedback)


def _latest(texts: list[str], count: int) -> list[str]:
    return list(dict.fromkeys(texts))[-count:]
