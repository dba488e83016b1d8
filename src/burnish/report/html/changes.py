"""What changed in the prompts, and how the search came to it."""

from typing import NamedTuple

from burnish.core.results import PREFERENCES, EvidenceRow, Optimization, Round, Tried
from burnish.report.diff import Piece, diff
from burnish.report.sections import LineChart, Section, Series

_ORIGINS = {
    "the original": "The original",
    "edit": "An edit, written from the model's mistakes",
    "reading": "New wording, written from the rows",
    "reading, with examples": "New wording and worked examples",
    "examples": "Worked examples",
    "more examples": "More worked examples",
    "without examples": "No worked examples",
    "layout": "Another layout",
    "condense": "Shorter wording",
    "condensed": "Shorter wording",
    "proposal": "A rewrite",
    "creative guidance": "A sentence that asks for varied answers",
    "conservative guidance": "A sentence that asks for consistent answers",
}


class CandidateView(NamedTuple):
    tried: Tried
    title: str
    fate: str
    pieces: list[Piece]  # against its first parent
    rows: list[EvidenceRow]  # that led to it


class RoundView(NamedTuple):
    number: int
    ended: Round | None  # None if the budget ran out in it
    candidates: list[CandidateView]


def finalist(result: Optimization) -> int:
    """The id of the candidate that was tested. A dropped proposal may have the same text."""
    same = [each for each in result.details.candidates if each.prompt == result.candidate]
    return max(same, key=lambda each: each.rows).id if same else 0


def candidates(result: Optimization) -> dict[int, CandidateView]:
    tried = {each.id: each for each in result.details.candidates}
    rows = {each.row: each for each in result.details.evidence_rows}
    best, views = finalist(result), {}
    for each in tried.values():
        parent = tried[each.parents[0]] if each.parents else each
        views[each.id] = CandidateView(
            each,
            _ORIGINS.get(each.origin, each.origin.capitalize()),
            _fate(each, tried[best], result),
            diff(parent.prompt, each.prompt),
            [rows[number] for number in each.evidence if number in rows],
        )
    return views


def descent(views: dict[int, CandidateView], last: int) -> list[CandidateView]:
    """The steps from the original to this candidate."""
    steps: list[CandidateView] = []
    while last and len(steps) < len(views):
        steps.insert(0, views[last])
        last = next(iter(views[last].tried.parents), 0)
    return steps


def rounds(result: Optimization, views: dict[int, CandidateView]) -> list[RoundView]:
    """The candidates by the round that made them. The original is in round 0."""
    ended = {each.number: each for each in result.details.rounds}
    return [
        RoundView(number, ended.get(number), [each for each in views.values() if each.tried.round == number])
        for number in sorted({*ended, *(each.tried.round for each in views.values())})
    ]


def progress(result: Optimization) -> list[Section]:
    """Each leader stands at its last score, so that the line moves only where the prompt did."""
    scores = {each.id: each.score for each in result.details.candidates}
    ended = [each for each in result.details.rounds if scores.get(each.best) is not None]
    if not any(each.best for each in ended):
        return []
    priced = all(each.spent.usd for each in ended)
    points = [
        (each.spent.known_usd if priced else each.spent.tokens, scores[each.best] or 0) for each in ended
    ]
    labels = [f"Round {each.number}, candidate {each.best}" for each in ended]
    if (start := scores.get(0)) is not None:
        points, labels = [(0, start), *points], ["The original", *labels]
    return [
        LineChart(
            [Series("The best prompt", points, labels)],
            x_label="Dollars spent" if priced else "Tokens spent",
            x_format=".3g" if priced else ",.0f",
            title="The best prompt's score, as the search went on",
            note="It was chosen on these same rows, so this flatters it. Go by the held-out score.",
        )
    ]


def _fate(candidate: Tried, best: Tried, result: Optimization) -> str:
    if candidate is best:
        return "chosen" if best.id else "kept"
    scored_higher = (candidate.score or 0) > (best.score or 0)
    if candidate.fate.startswith("outscored") and scored_higher and result.preference:
        return f"{candidate.fate}, counting the bonus for {PREFERENCES[result.preference]}"
    return "led for a time" if candidate.fate == "the finalist" else candidate.fate
