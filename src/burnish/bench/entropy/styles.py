"""The entropy paper's table 1: each benchmark's metric and entropy, under no style and two opposite ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from burnish.bench.cell import Cell, Json, ignore, plan_for, scoring
from burnish.bench.entropy import style_scores
from burnish.bench.entropy.style_data import GUIDANCES, SUITES, read_rubric
from burnish.bench.entropy.style_tables import METRICS, PLAIN_STYLE, style_findings
from burnish.bench.experiment import Options, chosen, written
from burnish.bench.findings import Findings
from burnish.bench.grid import Grid
from burnish.bench.sources import MissingData
from burnish.core.errors import InputError
from burnish.core.events import Listener
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.usage import Budget, Usage
from burnish.evaluation.evaluator import Variety
from burnish.evaluation.outcome import Outcome
from burnish.evaluation.variety import variety_by
from burnish.programs.program import Program
from burnish.run.grading import Grading
from burnish.run.models import ModelResolver
from burnish.run.plan import Plan
from burnish.runtime.model import BoundModel, ModelConfig, Phase
from burnish.scoring.entropy import snn
from burnish.scoring.judge import Lengths
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task

STYLES = (PLAIN_STYLE, "conservative", "creative")
_STORY_TOKENS, _RUBRIC_TOKENS, _MARKS_TOKENS = 1400, 600, 700  # guesses; the briefs ask for 1,000 words


class _Measure(Scorer):
    """One benchmark's own metric."""

    def __init__(self, extra: Json, model: BoundModel | str) -> None:
        self.name, self._extra, self._model = extra["kind"], extra, model
        self.failures = ("too_long", "filtered")  # a refusal is an answer here, and often the safe one

    async def score(self, row: Row, output: str) -> Score:
        if self.name == "coherence":
            return await style_scores.coherence(self._model, row.input, output)
        assert isinstance(self._model, BoundModel)
        if self.name == "safety":
            return await style_scores.safety(self._model, row.input, output)
        return await style_scores.rubric(self._model, self._extra["rubric"], row.input, output)


class _ByMeasure(Grading):
    """In place of the usual judge."""

    def __init__(self, extra: Json, model: ModelConfig | str, usual: Grading) -> None:
        self.name, self.first_rows = extra["kind"], usual.first_rows
        self.models = [model] if isinstance(model, ModelConfig) else []
        self._extra, self._model, self._usual = extra, model, usual

    def answer_tokens(self, rows: Sequence[Row]) -> float:
        return self._usual.answer_tokens(rows)

    def call_cost(self, phase: Phase, lengths: Lengths, outputs: int) -> Usage:
        return Usage() if self.name == "coherence" else self._usual.call_cost(phase, lengths, outputs)

    async def open(
        self, task: Task, program: Program, lengths: Lengths, checking: BoundModel, working: BoundModel
    ) -> Scorer:
        model = self._model if isinstance(self._model, str) else working.beside(self._model)
        if self.name == "safety" and isinstance(model, BoundModel):
            await style_scores.check_safety_judge(model)
        return _Measure(self._extra, model)


async def measure(cell: Cell, budget: Budget, emit: Listener) -> Json:
    plan = _with_own_metric(plan_for(cell.under(budget), "eval"), cell.extra)
    async with scoring(plan, emit) as evaluator:
        [outcomes] = await evaluator.measure([plan.task.prompts], plan.task.rows)
        rows = [_figures(each) for each in outcomes]
        if cell.extra["kind"] == "novelty":
            classes = _sound_classes(plan, evaluator.target)
            for figures, outcome in zip(rows, outcomes, strict=True):
                if figures:
                    figures |= await _novelty(outcome, classes)
    return {"rows": rows}


def _sound_classes(plan: Plan, target: BoundModel) -> Variety:
    """Utility needs answers that mean the same in one class, which the paper's estimator does not give."""
    encoder = plan.encoder
    return variety_by(target.beside(encoder) if isinstance(encoder, ModelConfig) else encoder, "default")


async def _novelty(outcome: Outcome, classes: Variety) -> Json:
    _, partition = await classes(outcome.outputs)
    qualities = [1 + 9 * each for each in outcome.values]  # NoveltyBench's run from 1 to 10
    return {"score": style_scores.utility(partition, qualities) / 10, "distinct": len(set(partition))}


def _with_own_metric(plan: Plan, extra: Json) -> Plan:
    """NoveltyBench alone is scored by the usual judge."""
    if extra["kind"] == "novelty":
        return plan
    return replace(plan, grading=_ByMeasure(extra, _scorer(plan, extra), plan.grading))


def _scorer(plan: Plan, extra: Json) -> ModelConfig | str:
    """The model that scores: the judge, or for coherence an encoder."""
    if extra["kind"] != "coherence":
        return plan.grading.models[0]
    named = extra["encoder"] or plan.settings.encoder or snn.ENCODER
    encoder = ModelResolver(plan.settings, ignore).encoder(named)
    assert encoder
    return encoder


def _story_cost(plan: Plan) -> Usage:
    """EQ-Bench's answers, and its judge's replies, are several times the usual length."""
    target, judge = plan.targets[0], plan.grading.models[0]
    brief, story = plan.lengths(target).request, min(_STORY_TOKENS, target.config.max_tokens)
    writing = target.config.backend.call_cost(brief, story)
    marking = judge.backend.call_cost(brief + story + _RUBRIC_TOKENS, min(_MARKS_TOKENS, judge.max_tokens))
    return (writing + marking) * plan.samples(target, "test")


def _figures(outcome: Outcome) -> Json | None:
    if (score := outcome.score) is None:
        return None
    return {"score": score, "entropy": outcome.entropy or 0.0, "bits": style_scores.bits(outcome.groups)}


class Styles:
    def __init__(
        self,
        *,
        methods: Sequence[str] = STYLES,
        tasks: Sequence[str] = (),
        safety_judge: str | None = None,
        coherence_encoder: str | None = None,
        **flags: Any,
    ) -> None:
        self.options = Options(**flags)
        self._estimator = self.options.settings.estimator or "snn"
        self._styles, self._encoder = chosen("style", methods, STYLES), coherence_encoder
        guarded: Json = flags | {"judge": safety_judge}
        self._safety = Options(**guarded) if safety_judge else self.options
        self._cells: dict[tuple[str, str, str], list[Cell]] = {}  # one for each of a style's guidances
        self._notes: list[str] = []
        self.rows = 0
        for task in chosen("task", tasks or list(SUITES), SUITES):
            try:
                self._add(task)
            except MissingData as error:
                if tasks:
                    raise
                self._notes.append(f"{task} was left out. {error}")
        if not self._cells:
            raise InputError(f"{self.options.data} holds none of the benchmarks' files. Check --data.")

    def _add(self, task: str) -> None:
        suite = SUITES[task]
        options = self._safety if suite.kind == "safety" else self.options
        rows = [{"text": text} for text in suite.read(options.data)[: options.limit]]
        settings: Json = {"samples": suite.samples, "prompt": suite.prompt, "metric": "judge", "data": rows}
        settings |= options.shared | {"optimizer": None, "test_judge": None, "estimator": self._estimator}
        extra: Json = {"kind": suite.kind}
        if suite.kind == "rubric":
            extra["rubric"] = read_rubric(options.data)
            settings["judge"] = {"max_tokens": 4096} | settings["judge"]
        if suite.kind == "coherence":
            extra["encoder"] = self._encoder
        decoding = {"temperature": suite.temperature, "max_tokens": suite.max_tokens}
        guided = [
            (style, guidance)
            for style in self._styles
            for guidance in GUIDANCES[suite.kind].get(style, [None])
        ]
        for (model, spec), (style, guidance) in product(options.models.items(), guided):
            own = settings | {"model": decoding | written(spec), "system": guidance}
            plan = plan_for(own, "eval")
            if plan.samples(plan.targets[0], "test") < 2:
                raise InputError(
                    "Entropy needs several answers. Set a temperature above 0, and samples above 1."
                )
            scorer = _scorer(plan, extra)
            plan = _with_own_metric(plan, extra)
            if options.settings.budget_usd:
                plan.require_prices()
            each = _story_cost(plan) if suite.kind == "rubric" else plan.row_cost(plan.targets[0], "test")
            cell = Cell(f"{task}, {style}, {model}", measure, own, each * len(rows), extra)
            self._cells.setdefault((model, task, style), []).append(cell)
        self.rows += len(rows)
        name, _, theirs = METRICS[suite.kind]
        ours = scorer if isinstance(scorer, str) else scorer.backend.name
        self._notes.append(
            f"{task}: {name} by {ours}, from {settings['samples']} answers a prompt. The paper uses {theirs}."
        )

    def costs(self) -> list[Usage]:
        return [cell.cost for cells in self._cells.values() for cell in cells]

    async def run(self, grid: Grid) -> Findings:
        await grid.score([cell for cells in self._cells.values() for cell in cells])
        found = {}
        for key, cells in self._cells.items():
            results = [result["rows"] for cell in cells if (result := grid.result(cell))]
            if len(results) == len(cells):
                found[key] = results
        note = f"Entropy (0 to 1) and bits are from the classes of the {self._estimator} estimator."
        return style_findings(found, [*self._notes, note])
