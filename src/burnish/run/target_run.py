"""One target model's search and test, through each of a run's budgets in turn."""

import json
from dataclasses import replace
from typing import Any

from burnish.core import __version__
from burnish.core.errors import OutOfBudget
from burnish.core.events import Stage
from burnish.core.prompts import Prompts
from burnish.core.results import Details, Test
from burnish.core.usage import Budget, Usage
from burnish.evaluation.held_out import HeldOutTest
from burnish.providers.function import FunctionBackend
from burnish.report.export.decoding import Decoding
from burnish.run.budget import TargetBudget
from burnish.run.context import RunContext
from burnish.run.estimate import UnitCosts
from burnish.run.forecaster import Forecaster
from burnish.run.plan import Target
from burnish.run.result import prompt_fields, search_fields
from burnish.runtime.model import LONG_REASONING, ModelConfig
from burnish.search.candidate import Candidate
from burnish.search.search import Search
from burnish.search.shaping.opening import PROBE

_FIRST_ROWS = 12  # the most that the original meets before the method starts
_TRIAL_ROWS = 4  # of those, the ones that go first where the budget is tight
_LEAST_BATCHES = 3  # of first rows that the budget must cover, for a search to be worth starting


class TargetRun:
    """The work for one target.

    Args:
        context: The run's.
        target: The model, with its program.
        number: Its place among the run's targets, from 0.
        forecaster: Told what this target's calls turn out to cost.
    """

    def __init__(self, context: RunContext, target: Target, number: int, forecaster: Forecaster) -> None:
        plan = self._plan = context.plan
        self.target = target
        self.budget = TargetBudget(context.gateway, number, len(plan.targets), plan.shares_a_prompt)
        # Both stay None if the budget does not cover checking the judge.
        self.search: Search | None = None
        self.test: HeldOutTest | None = None
        self._context = context
        self._number = number
        self._forecaster = forecaster
        self._tested = 0

    @property
    def finalist(self) -> Prompts:
        return self.search.best.prompts if self.search else self._plan.task.prompts

    async def run(self, leg: int, budget: Budget, *, last: bool) -> None:
        """Search and test under the run's `leg`-th budget. All of it but new calls is a replay."""
        gateway, note = self._context.gateway, f"tested/{leg}/{self._number}"
        self.budget.allow_search(leg, budget)
        ran_out = False
        try:
            await self._search(self.search or await self._begin())
        except OutOfBudget:
            ran_out = True
        replayed = self.test and await self._replay_test(self.test, gateway.journal.recall(note))
        if not last:  # nobody would see a new test, and it would be a look for nothing
            return
        if self.test and not replayed:
            gateway.emit(Stage("Test"))
            self.budget.allow_test()
            self._tested = await self.test.run(self.finalist)
            gateway.journal.note(note, self._tested)
        tried_some = self.search and any(each.rows for each in self.search.candidates[1:])
        if not tried_some and (
            ran_out or not self._forecaster.covers_a_candidate(self._number, self.budget.search.left)
        ):
            used = self.budget.search.used + self.budget.test.used
            self._forecaster.explain_empty_search(self.target.config.backend.name, used)

    async def _begin(self) -> Search:
        plan, context, meters = self._plan, self._context, self.budget
        assert plan.optimizer, "a plan to search has an optimizer"
        searching = await context.evaluator(self.target, "search", meters.search)
        testing = await context.evaluator(self.target, "test", meters.test, checks=meters.search)
        optimizer = context.bind(plan.optimizer, meters.search)
        objective = plan.objective(searching)
        self.test = HeldOutTest(testing, objective, plan.test_rows, plan.goal, context.baseline(testing))
        self.search = Search(
            searching, optimizer, objective, plan.procedure, self._plan_for, len(plan.test_rows)
        )
        return self.search

    async def _search(self, search: Search) -> None:
        evaluator = search.evaluator
        self._hold_back_test(search.best)
        if not search.pool.round and self._reasoning_could_break_budget(search):
            trial = min(_TRIAL_ROWS, search.schedule.first_batch)
            await search.scoreboard.measure([search.best], search.rows[:trial])
            self._plan_for(search.best)
        first = min(search.schedule.first_batch, _FIRST_ROWS)
        least = evaluator.forecast.cost(search.seed.prompts, _LEAST_BATCHES * first)
        if not search.pool.round and not evaluator.meter.covers(least):
            raise OutOfBudget("The budget covers no search.")
        await search.scoreboard.measure([search.best], search.rows[:first])  # to learn what a row costs
        self._plan_for(search.best)
        for opening in self._plan.openings:
            await opening(search)
        await self._plan.method.run(search)

    def _reasoning_could_break_budget(self, search: Search) -> bool:
        """A reply that is reasoned out can cost a hundred times the guess, and the first rows must not."""
        config = self.target.config
        if not (config.backend.remote or config.reasoning_tokens):
            return False
        long_reply = config.backend.call_cost(0, min(config.max_tokens, LONG_REASONING))
        replies = _LEAST_BATCHES * _FIRST_ROWS * search.evaluator.samples
        return not search.evaluator.meter.covers(replace(long_reply, calls=0) * replies)

    async def _replay_test(self, test: HeldOutTest, rows: int | None) -> bool:
        """Whether the journal holds this finalist's test. Finding out costs nothing."""
        if rows is None:
            return False
        self.budget.allow_test_replay()
        try:
            await test.score(self.finalist, test.rows[:rows])
        except OutOfBudget:
            return False
        self._tested = rows
        return True

    def _plan_for(self, leader: Candidate) -> None:
        """Bring the test's share and the estimate up to date with what calls have cost."""
        assert self.search and self.test
        self._hold_back_test(leader)
        searching, testing = self.search.evaluator, self.test.evaluator
        row = searching.forecast.cost(leader.prompts, 1)
        both = (
            row * (testing.samples / searching.samples)
            + self._original_cost(1)
            + testing.scorer.match_cost(1)
        )
        proposal = self.search.optimizer.cost(leader.prompts)
        costs = UnitCosts(row, both, proposal, self.budget.search.used, leader is self.search.seed)
        self._forecaster.learn(self._number, costs)

    def _hold_back_test(self, leader: Candidate) -> None:
        """Keep what testing this leader would cost, going by what search rows have cost."""
        assert self.search and self.test
        searching, testing = self.search.evaluator, self.test.evaluator
        original, rows = self._plan.task.prompts, len(self.test.rows)
        more_samples = testing.samples / searching.samples
        scoring = searching.forecast.cost(leader.prompts, rows) * more_samples
        scoring += self._original_cost(rows - self._tested)
        self.budget.hold_back_for_test(scoring + testing.scorer.match_cost(rows))
        testing.forecast.start_from(searching.forecast.cost(original, 1) * more_samples)

    def _original_cost(self, rows: int) -> Usage:
        """On so many test rows. A baseline model meets no search row, so its cost stays a guess."""
        assert self.search and self.test
        searching, testing, plan = self.search.evaluator, self.test.evaluator, self._plan
        if plan.baseline:
            return plan.row_cost(plan.baseline, "test") * rows
        return searching.forecast.cost(plan.task.prompts, rows) * (testing.samples / searching.samples)

    def fields(self) -> dict[str, Any]:
        """The fields of a `Result` that belong to this model."""
        plan, finalist = self._plan, self.finalist
        fields: dict[str, Any] = {"verdict": "untested", "test": Test(margin=plan.goal.margin)}
        if self.search and self.test:
            fields = self._findings(self.search, self.test)
        return {
            **fields,
            **prompt_fields(plan.task, self.target, finalist, fields["verdict"]),
            "decoding": _decoding(self.target.config),
            "model": self.target.config.backend.name,
            "metric": plan.grading.name,
            "method": plan.method_name,
            "version": __version__,
        }

    def _findings(self, search: Search, test: HeldOutTest) -> dict[str, Any]:
        finalist = self.finalist
        evidence = test.evidence(finalist, self._tested)
        scores = [(pair.before.score, pair.after.score) for pair in evidence.get("pairs", ())]
        look = 1
        if scores and not test.is_same(finalist):
            look = self._context.look(str(self._number), finalist, scores)
        details = Details(
            **search_fields(search),
            judge_checks=list(dict.fromkeys(search.evaluator.scorer.checks + test.evaluator.scorer.checks)),
            probe=search.memory.get(PROBE),
            **evidence,
        )
        found = test.conclude(finalist, self._tested, look)
        quoted = [number for guard in search.objective.guards for number in guard.quoted_rows(finalist)]
        return found | {"details": details, "preference": search.objective.preference, "quoted_rows": quoted}


def _decoding(target: ModelConfig) -> Decoding:
    if isinstance(target.backend, FunctionBackend):  # it has settings of its own
        return Decoding()
    return Decoding(
        temperature=target.temperature,
        top_p=target.top_p,
        max_tokens=None if target.options or target.default_cap else target.max_tokens,
        reasoning=target.reasoning,
        response_schema=json.loads(target.schema) if target.schema else None,
    )
