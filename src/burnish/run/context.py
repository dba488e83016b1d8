"""A plan at work: its models bound to one journal, and the evaluators that use them."""

import hashlib
import sqlite3
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass, replace

from burnish.core.errors import BurnishError, OutOfBudget
from burnish.core.events import Listener, Stage
from burnish.core.prompts import Prompts
from burnish.core.usage import Budget
from burnish.evaluation.evaluator import Evaluator, Variety
from burnish.evaluation.variety import variety_by
from burnish.run.plan import Plan, Target
from burnish.runtime.cache import Cache
from burnish.runtime.gateway import Gateway
from burnish.runtime.journal import Journal
from burnish.runtime.meters import Meter
from burnish.runtime.model import BoundModel, ModelConfig, Phase, bind
from burnish.task.chat import message_texts, messages_of


@dataclass(frozen=True)
class RunContext:
    plan: Plan
    gateway: Gateway

    def bind(self, config: ModelConfig, meter: Meter, phase: Phase = "search") -> BoundModel:
        return bind(config, self.gateway, meter, self.plan.settings.seed, phase)

    async def start_models(self) -> None:
        """Find a missing key or model now, before another role has been paid."""
        plan = self.plan
        for config in plan.models:
            await self.bind(config, Meter()).client.start()
        sampled = any(plan.samples(target, "test") > 1 for target in plan.targets)
        if plan.entropy_phases and sampled and not isinstance(plan.encoder, ModelConfig):
            self.gateway.emit(Stage("Loading the sentence encoder"))
            await self._variety(Meter())(["It is red.", "It is blue."])

    async def evaluator(
        self, target: Target, phase: Phase, meter: Meter, checks: Meter | None = None
    ) -> Evaluator:
        """An evaluator that pays from `meter`. Its scorer's check is paid from `checks`, if that is given."""
        plan, model = self.plan, self.bind(target.config, meter, phase)
        checking = self.bind(target.config, checks or meter)
        return Evaluator(
            plan.task,
            target.program,
            model,
            await plan.grading.open(plan.task, target.program, plan.lengths(target), checking, model),
            plan.row_cost(target, phase),
            plan.samples(target, phase),
            self._variety(meter) if phase in plan.entropy_phases else None,
        )

    def baseline(self, testing: Evaluator) -> Evaluator | None:
        """What scores the original in that evaluator's test, if another model does. They share the scorer."""
        plan = self.plan
        if plan.baseline is None:
            return None
        return replace(
            testing,
            program=plan.baseline.program,
            target=testing.target.beside(plan.baseline.config),
            guess=plan.row_cost(plan.baseline, "test"),
            samples=plan.samples(plan.baseline, "test"),
        )

    def look(self, name: str, finalist: Prompts, scores: object) -> int:
        """Which look at the test rows this is. The journal counts each distinct one that was shown."""
        other_texts = [text for text in finalist.values() if text not in message_texts(finalist)]
        shown = repr((messages_of(finalist), scores, *other_texts))
        return self.gateway.journal.enter(f"looks/{name}", hashlib.sha256(shown.encode()).hexdigest())

    def _variety(self, meter: Meter) -> Variety:
        encoder, estimator = self.plan.encoder, self.plan.settings.estimator or "default"
        if isinstance(encoder, ModelConfig):
            return variety_by(self.bind(encoder, meter), estimator)
        return variety_by(encoder, estimator)


@asynccontextmanager
async def open_context(
    plan: Plan, journal: Journal, budget: Budget, emit: Listener
) -> AsyncIterator[RunContext]:
    async with AsyncExitStack() as stack:
        cache = stack.enter_context(closing(Cache(emit))) if plan.settings.cache is not False else None
        gateway = Gateway(
            journal, cache, budget, emit, plan.settings.concurrency, tests_reuse=bool(plan.settings.cache)
        )
        stack.push_async_callback(gateway.close)
        try:
            yield RunContext(plan, gateway)
        except BurnishError:
            with suppress(sqlite3.Error):
                gateway.forget_last_failures()
            raise


@asynccontextmanager
async def open_evaluator(
    plan: Plan, emit: Listener, phase: Phase, planned: Budget
) -> AsyncIterator[tuple[RunContext, Evaluator]]:
    """For a command with one target and no folder. Only its replies are kept, in the cache.

    Args:
        plan: What to do.
        emit: Told of progress.
        phase: Whose samples it draws.
        planned: What its work is planned to fit. The real spend stays under the user's budget, or else this.
    """
    budget = plan.settings.budget or planned
    with closing(Journal(None)) as journal:
        async with open_context(plan, journal, budget, emit) as context:
            try:
                if len(plan.models) > 1:
                    await context.start_models()
                yield context, await context.evaluator(plan.targets[0], phase, Meter(planned))
            except OutOfBudget:
                raise BurnishError(f"The budget of {budget} is too small for this. Raise it.") from None
