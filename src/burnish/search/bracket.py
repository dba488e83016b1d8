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


def match_size(search: Search) -> int:
    """The most pairs of outputs that a judge compares in one match."""
    every_sample = len(search.rows) * search.evaluator.samples
    return min(every_sample, search.procedure.match_pairings or every_sample)


async def play(search: Search, seeds: Sequence[Candidate]) -> Played:
    """Best meets worst, and the middle one gets a bye. A tie goes to the higher seed.

    The reasons and points are from the champion's own matches.
    """
    alive = list(seeds)
    explained: dict[Candidate, list[Match]] = {each: [] for each in seeds}
    while len(alive) > 1:
        upper_half = alive[: len(alive) // 2]
        for high, low in zip(upper_half, alive[::-1], strict=False):
            matches = await _match(search, high, low)
            wins = [match.win for match in matches if match.win is not None]
            upset = bool(wins) and fmean(wins) < 0.5
            winner, loser = (low, high) if upset else (high, low)
            alive.remove(loser)
            loser.fate = f"lost a match to candidate {winner.id}"
            explained[winner] += [match for match in matches if match.reasons][:_REASONS_A_MATCH]
    [champion] = alive
    reasons = [match.reasons for match in explained[champion]]
    points = [point for match in explained[champion] for point in match.points]
    return Played(champion, _latest(reasons, _MOST_REASONS), _latest(points, _MOST_POINTS))


async def _match(search: Search, high: Candidate, low: Candidate) -> list[Match]:
    pairs = search.scoreboard.pairs(low, high)
    # Each row's first sample comes before any second one, so that a short match covers the most rows.
    pairings = [
        Pairing(row, of_high.outputs[sample], of_low.outputs[sample])
        for sample in range(search.evaluator.samples)
        for row, of_low, of_high in pairs
        if sample < min(len(of_high.outputs), len(of_low.outputs))
    ]
    matches = await search.evaluator.scorer.matches(pairings[: match_size(search)], explained=True)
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
