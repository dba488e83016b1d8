"""How a task's outputs get their scores: what that is expected to cost, and the scorer for a run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Protocol

from burnish.core.concurrent import gather
from burnish.core.errors import RunStopped
from burnish.core.events import Stage
from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.programs.llm import Llm, NoReply, Samples
from burnish.programs.program import Program
from burnish.runtime.model import BoundModel, ModelConfig, Phase
from burnish.scoring.judge import Asked, Judge, Lengths, first_form, judging_cost
from burnish.scoring.judge.beside import MetricWithChecklist
from burnish.scoring.judge.check import CALLS_PER_PAIR, PAIRS, check_judge
from burnish.scoring.judge.standard import standard_of
from burnish.scoring.metrics.custom import CustomMetric
from burnish.scoring.metrics.custom.fingerprint import code_fingerprint, values_fingerprint
from burnish.scoring.metrics.custom.journaled import JournaledMetric
from burnish.scoring.scorer import Scorer
from burnish.task.settings import Model, Settings
from burnish.task.task import Task

_CHECK_SHARE = 0.15  # of a small budget
_OPEN_ANSWER_TOKENS = 200


class _Resolver(Protocol):
    def judge(self, named: Model | None, usual: Mapping[str, Any], role: str = ...) -> ModelConfig: ...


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

    def check_cost(self, lengths: Lengths) -> Usage:
        """Of making sure that the scorer is sound, which only a judge needs."""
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


class _Judging:
    """A run's judge for each phase, and what the user asks of it."""

    def __init__(self, judge: ModelConfig, test_judge: ModelConfig | None, settings: Settings) -> None:
        self.models = [judge, test_judge] if test_judge else [judge]
        self.standard = standard_of(settings)
        self._configs: dict[Phase, ModelConfig] = {"search": judge, "test": test_judge or judge}
        self._chosen_form = settings.judge_form

    def call_cost(self, phase: Phase, lengths: Lengths, outputs: int) -> Usage:
        config = self._configs[phase]
        return judging_cost(config, first_form(config, self._chosen_form), self.standard, lengths, outputs)

    def judge(self, task: Task, program: Program, lengths: Lengths, working: BoundModel) -> Judge:
        config = self._configs[working.phase]
        return Judge(
            model=working.beside(config),
            request=original_request(task, program),
            standard=self.standard,
            form=first_form(config, self._chosen_form),
            lengths=lengths,
        )


class WithChecklist(Grading):
    """A metric, and a judge beside it for the user's rules and criteria."""

    def __init__(self, metric: Grading, judging: _Judging) -> None:
        self.name, self.first_rows, self.fingerprints = metric.name, metric.first_rows, metric.fingerprints
        self.models = judging.models
        self._metric = metric
        self._judging = judging

    def answer_tokens(self, rows: Sequence[Row]) -> float:
        return self._metric.answer_tokens(rows)

    def call_cost(self, phase: Phase, lengths: Lengths, outputs: int) -> Usage:
        calls = self._judging.standard.further_calls if outputs == 1 else 0
        return self._judging.call_cost(phase, lengths, outputs) * calls

    async def open(
        self, task: Task, program: Program, lengths: Lengths, checking: BoundModel, working: BoundModel
    ) -> Scorer:
        metric = await self._metric.open(task, program, lengths, checking, working)
        return MetricWithChecklist(metric, self._judging.judge(task, program, lengths, working))


class ByJudge(Grading):
    name, first_rows = Judge.name, Judge.first_rows
    target_role = "reference answers"

    def __init__(self, judging: _Judging) -> None:
        self.models = judging.models
        self._judging = judging

    def answer_tokens(self, rows: Sequence[Row]) -> float:
        return _OPEN_ANSWER_TOKENS

    def call_cost(self, phase: Phase, lengths: Lengths, outputs: int) -> Usage:
        calls = 1 + self._judging.standard.further_calls if outputs == 1 else 1
        return self._judging.call_cost(phase, lengths, outputs) * calls

    def check_cost(self, lengths: Lengths) -> Usage:
        return self._judging.call_cost("search", lengths, 1) * (PAIRS * CALLS_PER_PAIR)

    async def open(
        self, task: Task, program: Program, lengths: Lengths, checking: BoundModel, working: BoundModel
    ) -> Scorer:
        at_work, meter = self._judging.judge(task, program, lengths, working), checking.meter
        checking.gateway.emit(Stage(f"Checking the {at_work.model.name}"))
        judge = replace(at_work, model=checking.beside(at_work.model.config))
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
            judge = await check_judge(judge, sound, pairs, chosen=task.settings.judge_form)
        return replace(judge, model=at_work.model)


def choose_grading(
    metric: Scorer | None, models: _Resolver, usual: Mapping[str, Any], settings: Settings
) -> Grading:
    """By the metric, or by a judge where there is none. `usual` is the judge's decoding settings."""

    def judging() -> _Judging:
        test_judge = models.judge(settings.test_judge, usual, "test judge") if settings.test_judge else None
        return _Judging(models.judge(settings.judge, usual), test_judge, settings)

    if metric is None:
        return ByJudge(judging())
    grading = ByFunction(metric) if isinstance(metric, CustomMetric) else ByMetric(metric)
    return WithChecklist(grading, judging()) if settings.rule or settings.criterion else grading


def original_request(task: Task, program: Program) -> Callable[[Row], Asked]:
    """What a judge is shown of a row. It is never a candidate's wording, which could ask for less."""
    return lambda row: Asked(program.preview(task.prompts, row), row.follow_ups)
