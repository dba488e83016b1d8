"""How each candidate has done on the search rows."""

from collections.abc import Collection, Sequence
from statistics import fmean

from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.objective import Objective
from burnish.evaluation.outcome import Outcome, Paired, scored_pairs, scores_of
from burnish.search.candidate import Candidate
from burnish.search.racing import lead

FULL_MARKS = 0.995  # a judge's weighed score is never quite 1


class Scoreboard:
    def __init__(self, evaluator: Evaluator, objective: Objective, candidates: Sequence[Candidate]) -> None:
        self.rows = list(evaluator.task.rows)  # in the order in which races meet them
        self.evaluator = evaluator
        self.objective = objective
        self._candidates = candidates
        self._places = {row: place for place, row in enumerate(self.rows)}

    async def measure(self, candidates: Sequence[Candidate], rows: Sequence[Row]) -> list[list[float | None]]:
        """What each of these rows adds to each candidate's value."""
        table = await self.evaluator.measure([each.prompts for each in candidates], rows)
        for candidate in candidates:
            self._update(candidate)
        scored = [each for each in self._candidates if each.score is not None]
        self.objective.observe(
            [each.score or 0.0 for each in scored], [each.entropy or 0.0 for each in scored]
        )
        return [[self.objective.row_value(outcome) for outcome in outcomes] for outcomes in table]

    def cost(self, candidates: Sequence[Candidate], rows: Sequence[Row]) -> Usage:
        return self.evaluator.cost([each.prompts for each in candidates], rows)

    def outcomes(self, candidate: Candidate, most: int | None = None) -> dict[Row, Outcome]:
        """On the rows that it has met, in their order; with `most`, on only that many of them."""
        known = self.evaluator.known(candidate.prompts)
        rows = sorted((row for row in known if row in self._places), key=self._places.__getitem__)
        return {row: known[row] for row in rows[:most]}

    def errors(self, candidate: Candidate) -> list[tuple[Row, Outcome]]:
        """The rows that the candidate has met and fallen short on, worst first."""
        errors = [
            (row, outcome)
            for row, outcome in self.outcomes(candidate).items()
            if outcome.score is not None and outcome.score < FULL_MARKS
        ]
        return sorted(errors, key=lambda error: error[1].score or 0.0)

    def mean_value(self, candidate: Candidate) -> float:
        """Its score with any bonus that the rows earn, as an optimizer may be told it."""
        values = map(self.objective.row_value, self.outcomes(candidate).values())
        return fmean(value for value in values if value is not None)

    def pairs(self, before: Candidate, after: Candidate) -> list[Paired]:
        """The rows on which both have a score."""
        outcomes = self.outcomes(after)
        return scored_pairs(self.evaluator.known(before.prompts), outcomes, outcomes)

    def lead(self, ahead: Candidate, behind: Candidate) -> float:
        """How far one candidate is ahead of another on the rows that both have met, in standard errors."""
        pairs, value = self.pairs(behind, ahead), self.objective.row_value
        return lead(
            [value(pair.after) or 0.0 for pair in pairs], [value(pair.before) or 0.0 for pair in pairs]
        )

    def set_aside(self, rows: Collection[Row]) -> None:
        """Stop racing on these rows, and on any with the same input, so that a prompt may show them."""
        inputs = {row.input for row in rows}
        self.rows = [row for row in self.rows if row.input not in inputs]
        self._places = {row: place for place, row in enumerate(self.rows)}

    def _update(self, candidate: Candidate) -> None:
        outcomes = self.outcomes(candidate).values()
        if scores := scores_of(outcomes):
            candidate.rows, candidate.score = len(scores), fmean(scores)
        if entropies := [outcome.entropy for outcome in outcomes if outcome.entropy is not None]:
            candidate.entropy = fmean(entropies)
