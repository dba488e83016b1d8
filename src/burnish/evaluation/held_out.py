"""The paired test of a new prompt against the original, on rows that no search has seen."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from burnish.core.errors import OutOfBudget
from burnish.core.prompts import Prompts
from burnish.core.results import Change, Pair, Saving, WinRate
from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.data.images import thumbnails
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.guards.coverage import slices
from burnish.evaluation.objective import Objective
from burnish.evaluation.outcome import Paired, doubtful_losses, scored_pairs, with_retrieved
from burnish.evaluation.saving import RowCosts, row_costs, saving
from burnish.evaluation.verdict import Goal, change, paired_test, win_rate
from burnish.scoring.scorer import Match, Pairing

_SMALLEST_CHUNK, _LARGEST_CHUNK = 4, 20_000


class HeldOutTest:
    """Most methods take `after`, the new prompts, and `tested`, how many of the first rows they have met.

    Args:
        evaluator: Scores the new prompts.
        objective: What is compared, and the guards.
        rows: In the order in which they are met.
        goal: What the new prompts must be shown to do.
        baseline: Scores the original, where that is on another model. It pays from the same meter.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        objective: Objective,
        rows: Sequence[Row],
        goal: Goal | None = None,
        baseline: Evaluator | None = None,
    ) -> None:
        self.evaluator = evaluator
        self.objective = objective
        self.rows = rows
        self.goal = goal or Goal()
        self.baseline = baseline or evaluator
        self._before = evaluator.task.prompts
        self._old = self.baseline.known(self._before)
        self._matches: dict[Prompts, dict[Row, Match]] = defaultdict(dict)

    def is_same(self, after: Prompts) -> bool:
        """Whether nothing is new: neither the prompts nor the model."""
        return after == self._before and self.baseline is self.evaluator

    async def run(self, after: Prompts) -> int:
        """Test on as many rows as the budget covers, first rows first, and say how many that was."""
        meter, done, most = self.evaluator.meter, 0, _LARGEST_CHUNK
        while ahead := self.rows[done : done + most]:
            times_over = min(2, meter.left.fits(self._cost(after, ahead)))
            affordable = int(times_over * len(ahead) + 1e-6)
            # Half at a time, since rows may cost more than expected.
            chunk = ahead[: max(affordable // 2, min(affordable, _SMALLEST_CHUNK))]
            if not chunk:
                break
            try:
                await self.score(after, chunk)
                done += len(chunk)
            except OutOfBudget:  # the rows that were finished come back from the journal in smaller chunks
                meter.recover()
                most = len(chunk) // 2
        return done

    async def score(self, after: Prompts, rows: Sequence[Row]) -> None:
        for evaluator, sent in self._batches(after):
            await evaluator.measure(sent, rows)
        if pairings := self._pairings(after, self._unmatched(after, rows)):
            matches = await self.evaluator.scorer.matches(list(pairings.values()))
            self._matches[after].update(zip(pairings, matches, strict=False))

    def pairs(self, after: Prompts, tested: int) -> list[Paired]:
        """The rows that a verdict rests on, in their order."""
        old, new, rows = self._old, self.evaluator.known(after), self.rows[:tested]
        counted = {pair.row: pair for pair in scored_pairs(old, new, rows) + doubtful_losses(old, new, rows)}
        return [counted[row] for row in rows if row in counted]

    def saving(self, after: Prompts, tested: int) -> Saving | None:
        rows = self._scored_rows(after, tested)
        return saving(*self._row_costs(after, rows)) if rows else None

    def conclude(self, after: Prompts, tested: int, look: int) -> dict[str, Any]:
        """The fields of a `Comparison` that hold the verdict. A row counts once, whatever its samples."""
        pairs, same = self.pairs(after, tested), self.is_same(after)
        test = paired_test(
            self.objective, pairs, look=look, same=same, unscored=tested - len(pairs), margin=self.goal.margin
        )
        scored = scored_pairs(self._old, self.evaluator.known(after), self.rows[:tested])
        test = test.model_copy(update={"counted_against": len(pairs) - len(scored)})
        guards = [] if same else self.objective.check_guards(after, scored)
        saved = self.saving(after, tested)
        return {
            "verdict": self.goal.verdict(test, guards, cheaper=bool(saved and saved.cheaper)),
            "test": test,
            "guards": guards,
            "slices": slices(self.evaluator.scorer, scored),
            "win_rate": self._win_rate(after, [pair.row for pair in scored]),
            "saving": saved,
            "baseline_model": None if self.baseline is self.evaluator else self.baseline.target.backend.name,
            **self._variety(scored, same),
        }

    def evidence(self, after: Prompts, tested: int) -> dict[str, Any]:
        """The fields of `Details` that the test fills."""
        old, new, rows = self._old, self.evaluator.known(after), self.rows[:tested]
        pairs = [
            Pair(row.number, row.input, row.target, old[row].record(), new[row].record()) for row in rows
        ]
        fields: dict[str, Any] = {"pairs": pairs, "images": thumbnails(rows)}
        if scored := self._scored_rows(after, tested):
            fields["per_1000_calls"] = tuple(costs.per_1000 for costs in self._row_costs(after, scored))
        return fields

    def _scored_rows(self, after: Prompts, tested: int) -> list[Row]:
        """Costs are compared on these, since a call that failed would look cheap."""
        return [pair.row for pair in scored_pairs(self._old, self.evaluator.known(after), self.rows[:tested])]

    def _batches(self, after: Prompts) -> list[tuple[Evaluator, list[Prompts]]]:
        """Each model, with the prompts that it is sent."""
        if self.baseline is self.evaluator:
            return [(self.evaluator, [self._before, after])]
        return [(self.baseline, [self._before]), (self.evaluator, [after])]

    def _cost(self, after: Prompts, rows: Sequence[Row]) -> Usage:
        scoring = sum((evaluator.cost(sent, rows) for evaluator, sent in self._batches(after)), Usage())
        return scoring + self.evaluator.scorer.match_cost(len(self._unmatched(after, rows)))

    def _unmatched(self, after: Prompts, rows: Sequence[Row]) -> list[Row]:
        if self.is_same(after):
            return []
        matched = self._matches[after]
        return [row for row in rows if row not in matched]

    def _pairings(self, after: Prompts, rows: Sequence[Row]) -> dict[Row, Pairing]:
        pairs = scored_pairs(self._old, self.evaluator.known(after), rows)
        return {
            row: Pairing(
                with_retrieved(row, new.rollouts[0], old.rollouts[0]), new.outputs[0], old.outputs[0]
            )
            for row, old, new in pairs
        }

    def _win_rate(self, after: Prompts, rows: Sequence[Row]) -> WinRate | None:
        matches = self._matches[after]
        pairings = self._pairings(after, [row for row in rows if row in matches])
        return win_rate([matches[row] for row in pairings], list(pairings.values()))

    def _row_costs(self, after: Prompts, rows: Sequence[Row]) -> tuple[RowCosts, RowCosts]:
        return row_costs(self.baseline, self._before, rows), row_costs(self.evaluator, after, rows)

    def _variety(self, pairs: Sequence[Paired], same: bool) -> dict[str, Change]:
        if not (pairs and self.evaluator.variety):
            return {}
        from burnish.scoring.entropy import lexical_diversity

        entropy_before = [pair.before.entropy or 0.0 for pair in pairs]
        entropy_after = [pair.after.entropy or 0.0 for pair in pairs]
        wording_before = [lexical_diversity(pair.before.outputs) for pair in pairs]
        wording_after = [lexical_diversity(pair.after.outputs) for pair in pairs]
        return {
            "entropy": change(entropy_before, entropy_after, same=same),
            "lexical_diversity": change(wording_before, wording_after, same=same),
        }
