"""Everything that is settled before the first call. `choose.py` makes it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Literal, NamedTuple

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.evaluation.evaluator import Evaluator, fixed_text
from burnish.evaluation.objective import Objective
from burnish.evaluation.verdict import Goal
from burnish.methods.method import Method, Reading
from burnish.programs.program import Program
from burnish.providers.backend import estimate_tokens
from burnish.run.grading import Grading
from burnish.runtime.model import ModelConfig, Phase
from burnish.scoring.judge import Lengths
from burnish.search.procedure import Procedure
from burnish.search.search import Search
from burnish.task.settings import Settings
from burnish.task.task import Task

Purpose = Literal["optimize", "eval", "compare", "probe", "rewrite"]

ENTROPY_SAMPLES = 4  # for each question
_ROWS_FOR_GUESSES = 100


class Target(NamedTuple):
    """A model that prompts are for, and the program that calls it."""

    config: ModelConfig
    program: Program


@dataclass(frozen=True)
class Plan:
    whole: Task  # with all its rows and files
    task: Task  # with only the rows that a search may see
    test_rows: list[Row]
    targets: list[Target]
    grading: Grading
    objective: Callable[[Evaluator], Objective]  # a new one for each search, since one may learn
    method: Method
    method_name: str
    procedure: Procedure
    openings: Sequence[Callable[[Search], Awaitable[None]]]  # what a search does before its method runs
    optimizer: ModelConfig | None
    entropy_phases: Collection[Phase]  # in which the entropy of outputs is measured
    encoder: ModelConfig | str | None
    goal: Goal = field(default_factory=Goal)
    baseline: Target | None = None  # that the original is scored on, where the targets are to replace it

    @property
    def settings(self) -> Settings:
        return self.task.settings

    @cached_property
    def reading(self) -> Reading:
        return self.method.reading(self.task)

    @property
    def models(self) -> list[ModelConfig]:
        """Those of all the roles."""
        targets = [target.config for target in (*self.targets, self.baseline) if target]
        roles = (*targets, self.optimizer, *self.grading.models, self.encoder)
        return [config for config in roles if isinstance(config, ModelConfig)]

    @property
    def shares_a_prompt(self) -> bool:
        """Whether the run also looks for one prompt that suits all its models."""
        return len(self.targets) > 1 and bool(self.test_rows) and self.method.shares_a_prompt

    def samples(self, target: Target, phase: Phase) -> int:
        """How many replies are drawn for each row."""
        if target.config.repeats:
            return 1
        varied = phase in self.entropy_phases and target.config.temperature != 0
        return self.settings.samples or (ENTROPY_SAMPLES if varied else 1)

    def lengths(self, target: Target) -> Lengths:
        """A guess at the tokens that the target reads and writes for one row."""
        rows = self.task.rows[:_ROWS_FOR_GUESSES]
        read = fmean(target.program.length(self.task.prompts, row) for row in rows)
        written = min(target.config.max_tokens, self.grading.answer_tokens(rows))
        return Lengths(round(read), round(written))

    def row_cost(self, target: Target, phase: Phase) -> Usage:
        """A guess at the cost of scoring the original prompt on one row."""
        lengths, calls = self.lengths(target), target.program.calls(self.task.prompts, self.task.rows[0])
        fixed = estimate_tokens(fixed_text(target.program, self.task.prompts, self.task.rows))
        rollout = target.config.call_cost(*lengths, fixed) * calls
        return (rollout + self.grading.call_cost(phase, lengths, 1)) * self.samples(target, phase)

    def require_prices(self) -> None:
        for config in self.models:
            require_price(config)


def require_price(config: ModelConfig) -> None:
    if config.backend.price(1, 1) is None:
        raise InputError(
            f"The price of {config.backend.name} is unknown, so a budget in dollars cannot be kept. "
            "Give it as --price INPUT,OUTPUT in dollars for a million tokens, or use --budget-tokens."
        )
