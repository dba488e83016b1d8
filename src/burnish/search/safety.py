"""How the guards steer a search, so that its winner is one that they will pass."""

from collections.abc import Sequence
from contextlib import suppress

from burnish.core.errors import OutOfBudget
from burnish.evaluation.guards.guard import Guard
from burnish.search.candidate import Candidate
from burnish.search.pool import Pool
from burnish.search.scoreboard import Scoreboard

_DOUBTS_PASSES, _DOUBTS_SHARE = 5, 0.2  # the second is of the budget that is left
_EXPERIMENT_ROWS = (12, 25, 50)
_CLEARLY_BETTER = 2.0  # standard errors


class Safety:
    def __init__(self, scoreboard: Scoreboard, pool: Pool, guards: Sequence[Guard], *, steers: bool) -> None:
        self._scoreboard = scoreboard
        self._pool = pool
        self._guards = guards
        self._steers = steers
        self._original = pool.candidates[0]

    def objects_to(self, candidate: Candidate) -> bool:
        """Whether the rows so far bar it from leading. The reason becomes its fate."""
        if not self._steers:
            return False
        pairs = self._scoreboard.pairs(self._original, candidate)
        objection = self._scoreboard.objective.objection(candidate.prompts, pairs)
        if objection:
            candidate.fate = objection
        return bool(objection)

    async def may_lead(self, candidate: Candidate) -> bool:
        """The same, after scoring it and the original on any rows that a guard has doubts about."""
        board = self._scoreboard
        allowed = board.evaluator.meter.left * _DOUBTS_SHARE
        for _ in range(_DOUBTS_PASSES):
            if self.objects_to(candidate):
                return False
            pairs = board.pairs(self._original, candidate)
            met = {pair.row for pair in pairs}
            unmet = [row for row in board.rows if row not in met]
            rows = list(
                dict.fromkeys(row for guard in self._guards for row in guard.rows_to_try(pairs, unmet))
            )
            cost = board.cost([self._original, candidate], rows)
            if not rows or allowed.fits(cost) < 1:
                break
            allowed -= cost
            with suppress(OutOfBudget):
                await board.measure([self._original, candidate], rows)
        return not self.objects_to(candidate)

    async def drop_harmful_rules(self, leader: Candidate) -> Candidate:
        """Try the leader without each rule that the optimizer wanted gone. Gives the new leader."""
        with suppress(OutOfBudget):
            for guard in self._guards:
                for prompts in guard.experiments(leader.prompts):
                    trial = self._pool.add(prompts, "without a rule", [leader])
                    if trial and await self._is_clearly_better(trial, leader):
                        guard.allow(prompts)
                        if await self.may_lead(trial):
                            leader.fate = f"did worse than candidate {trial.id}, which lacks one of its rules"
                            return trial
        return leader

    async def _is_clearly_better(self, trial: Candidate, leader: Candidate) -> bool:
        board = self._scoreboard
        trial.fate = "no clear gain from leaving out the rule"
        for rows in _EXPERIMENT_ROWS:
            await board.measure([leader, trial], board.rows[:rows])
            lead = board.lead(trial, leader)
            if not 0 < lead <= _CLEARLY_BETTER:
                break
        return lead > _CLEARLY_BETTER
