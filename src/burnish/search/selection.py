"""Races a search's candidates."""

from collections import Counter
from collections.abc import Sequence

from burnish.scoring.answers.extract import fold
from burnish.search.candidate import Candidate
from burnish.search.racing import Race
from burnish.search.schedule import Schedule
from burnish.search.scoreboard import Scoreboard

_STUCK_ROWS = 200  # a prompt that gave this many rows one answer would give it to the rest too
_STUCK_MISSES = 3  # rows that called for another answer


class Selector:
    def __init__(self, scoreboard: Scoreboard, schedule: Schedule) -> None:
        self._scoreboard = scoreboard
        self._schedule = schedule
        self._waiting: list[Candidate] = []

    def enter(self, candidate: Candidate) -> None:
        """Have this candidate join the next race, whichever method runs it."""
        self._waiting.append(candidate)

    async def rank(
        self, leader: Candidate, candidates: Sequence[Candidate], most_rows: int | None
    ) -> list[Candidate]:
        """Race the candidates, the leader and any that are waiting. Best first."""
        board, schedule = self._scoreboard, self._schedule
        entrants = list(dict.fromkeys([leader, *self._waiting, *candidates]))
        self._waiting = []
        first_rows = board.rows[: schedule.first_batch]
        while len(entrants) > 2 and not board.evaluator.meter.covers(board.cost(entrants, first_rows)):
            entrants.pop()
        race: Race[Candidate] = Race(
            measure=lambda alive, rows: board.measure(alive, board.rows[:rows]),
            rows=min(most_rows or len(board.rows), len(board.rows)),
            first=len(first_rows),
            handicap=lambda each, rows: board.objective.penalty(each.prompts, board.outcomes(each, rows)),
            affordable=lambda alive, rows: schedule.round_covers(board.cost(alive, board.rows[:rows])),
            stuck=self._gives_one_answer,
        )
        standings = await race.run(entrants, leader)
        for candidate, rows, fate in standings:
            candidate.fate = f"{fate} after {rows} rows" if fate else f"outscored on {rows} rows"
        return [standing.entrant for standing in standings]

    def _gives_one_answer(self, candidate: Candidate) -> bool:
        """Whether it gives one label to rows that call for several."""
        if not self._scoreboard.evaluator.scorer.labels:
            return False
        answers, targets = set(), Counter[str]()
        for row, outcome in self._scoreboard.outcomes(candidate, _STUCK_ROWS).items():
            if outcome.score is not None:
                answers.add(fold(outcome.answer or ""))
                targets[fold(row.target or "")] += 1
        return len(answers) == 1 and targets.total() - max(targets.values()) >= _STUCK_MISSES
