"""How a task's outputs get their scores: what that is expected to cost, and the scorer for a run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from burnish.core.concurrent import gather
from burnish.core.errors import RunStopped
from burnish.core.events import Stage
from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.programs.llm import Llm, NoReply, Samples
from burnish.programs.program import Program
from burnish.runtime.model import BoundModel, ModelConfig, Phase
from burnish.scoring.judge import Asked, Judge, Lengths, hard_rules, judging_cost
from burnish.scoring.judge.check import CALLS_PER_PAIR, PAIRS, check_judge
from burnish.scoring.metrics.custom import CustomMetric
from burnish.scoring.metrics.custom.fingerprint import code_fingerprint, values_fingerprint
from burnish.scoring.metrics.custom.journaled import JournaledMetric
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task

_CHECK_SHARE = 0.15  # of a small budget
_OPEN_ANSWER_TOKENS = 200


class Grading(ABC):
    name: str
    first_rows: int
    target_role = "target"  # what the user is told that the target column holds
    models: Sequence[ModelConfig] = ()
    fingerprints: tuple[str, str] = ("", "")  # of a user's code, and of the values that it carries

    @abstractmethod
    def answer_tokens(self, rows: Sequence[Row]) -> float:
        """A guess at the length of an output."""

    @abstractmethod
    async def open(
        self, task: Task, program: Program, lengths: Lengths, checking: BoundModel, working: BoundModel
    ) -> Scorer:
        """The scorer of the outputs that the target gives as `working`.

        Any check comes first, on search rows, with the target as `checking`.
        """

    def call_cost(self, phase: Phase, lengths: Lengths, outputs: int) -> Usage:
        """What it costs to read one output for a score, or two for a match."""
        return Usage()


class ByMetric(Grading):
    def __init__(self, metric: Scorer) -> None:
        self.name, self.first_rows = metric.name, metric.first_rows
        self._metric = metric

    def answer_tokens(self, rows: Sequence[Row]) -> float:
        return 20 + 2 * fmean(len(row.target or "") / 4 for row in rows)

    async def open(
        self, task: Task, program: Program, lengths: Lengths, checking: BoundModel, working: BoundModel
    ) -> Scorer:
        return self._metric


class ByFunction(ByMetric):
    def __init__(self, metric: CustomMetric) -> None:
        super().__init__(metric)
        self.fingerprints = code_fingerprint(metric.function), values_fingerprint(metric.function)

    async def open(
        self, task: Task, program: Program, lengths: Lengths, checking: BoundModel, working: BoundModel
    ) -> Scorer:
        return JournaledMetric(self._metric, working.gateway, working.meter)


class ByJudge(Grading):
    name, first_rows = Judge.name, Judge.first_rows
    target_role = "reference answers"

    def __init__(self, judge: ModelConfig, test_judge: ModelConfig | None, requirements: str | None) -> None:
        self._calls_a_score = 1 + len(hard_rules(requirements))
        self.models = [judge, test_judge] if test_judge else [judge]
        self.judges: dict[Phase, ModelConfig] = {"search": judge, "test": test_judge or judge}

    def answer_tokens(self, rows: Sequence[Row]) -> float:
        return _OPEN_ANSWER_TOKENS

    def call_cost(self, phase: Phase, lengths: Lengths, outputs: int) -> Usage:
        calls = self._calls_a_score if outputs == 1 else 1
        return judging_cost(self.judges[phase], lengths, outputs) * calls

    async def open(
        self, task: Task, program: Program, lengths: Lengths, checking: BoundModel, working: BoundModel
    ) -> Scorer:
        config, settings, meter = self.judges[working.phase], task.settings, checking.meter
        checking.gateway.emit(Stage(f"Checking the {config.role}"))

        def request(row: Row) -> Asked:
            return Asked(program.preview(task.prompts, row), row.follow_ups)

        judge = Judge(
            checking.beside(config), request, settings.requirements, settings.rubric, lengths=lengths
        )
        affordable = (meter.left * _CHECK_SHARE).fits(judge.cost(CALLS_PER_PAIR + 1, answers=1))
        pairs = int(max(2, min(PAIRS, affordable)))
        rows = [replace(row, follow_ups=()) for row in task.rows[:pairs]]

        async def sound_answer(row: Row) -> str:
            try:
                return row.target or await program(task.prompts, row, Llm(Samples(checking, 1), 0))
            except NoReply:
                return ""

        with meter.batch(judge.cost(pairs)):
            answers = zip(rows, await gather(sound_answer, rows), strict=True)
            sound = [(row, text) for row, text in answers if text.strip()]
            if not sound:
                raise RunStopped(
                    f"{checking.backend.name} gave no answer to check the judge with. See --max-tokens."
                )
            judge = await check_judge(judge, sound, pairs)
        return replace(judge, model=working.beside(config))
