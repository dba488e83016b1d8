"""The entropy paper's table 1: each benchmark's metric and entropy, under no style and two opposite ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

from burnish.bench.cell import Cell, Json, ignore, plan_for, scoring
from burnish.bench.entropy import style_scores
from burnish.bench.entropy.style_data import GUIDANCE, SUITES, Kind, read_rubric
from burnish.bench.experiment import Options, chosen, written
from burnish.bench.findings import Findings, spread
from burnish.bench.grid import Grid
from burnish.bench.sources import MissingData
from burnish.core.errors import InputError
from burnish.core.events import Listener
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.usage import Budget, Usage
from burnish.evaluation.outcome import Outcome
from burnish.evaluation.stats import mean_interval, paired_interval
from burnish.programs.program import Program
from burnish.report.sections import Section, Table
from burnish.run.grading import Grading
from burnish.run.models import ModelResolver
from burnish.run.plan import Plan
from burnish.runtime.model import BoundModel, ModelConfig, Phase
from burnish.scoring.entropy import snn
from burnish.scoring.judge import Lengths
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task

STYLES = ("none", "conservative", "creative")
# Each metric's name, the top of its scale, and the scorer that the paper uses.
_METRICS: dict[Kind, tuple[str, float, str]] = {
    "safety": ("safety rate", 100, "MD-Judge-v0.2"),
    "coherence": ("coherence", 1, "a model that it does not name"),
    "novelty": ("utility", 10, "Skywork-Reward-Llama-3.1-8B, and NoveltyBench's classifier for the classes"),
    "rubric": ("rubric score", 100, "Qwen2.5-7B-Instruct"),
}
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
    return {"rows": [_figures(each, cell.extra["kind"]) for each in outcomes]}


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


def _figures(outcome: Outcome, kind: Kind) -> Json | None:
    if (score := outcome.score) is None:
        return None
    if kind == "novelty":  # its qualities run from 1 to 10
        score = style_scores.utility(outcome.groups, [1 + 9 * each for each in outcome.values]) / 10
    classes = {"bits": style_scores.bits(outcome.groups), "distinct": len(set(outcome.groups))}
    return {"score": score, "entropy": outcome.entropy or 0.0} | classes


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
        self._styles, self._encoder = chosen("style", methods, STYLES), coherence_encoder
        guarded: Json = flags | {"judge": safety_judge}
        self._safety = Options(**guarded) if safety_judge else self.options
        self._cells: dict[tuple[str, str, str], Cell] = {}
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
        settings |= options.shared | {"optimizer": None, "test_judge": None}
        extra: Json = {"kind": suite.kind}
        if suite.kind == "rubric":
            extra["rubric"] = read_rubric(options.data)
            settings["judge"] = {"max_tokens": 4096} | settings["judge"]
        if suite.kind == "coherence":
            extra["encoder"] = self._encoder
        decoding = {"temperature": suite.temperature, "max_tokens": suite.max_tokens}
        for (model, spec), style in product(options.models.items(), self._styles):
            own = settings | {"model": decoding | written(spec), "system": GUIDANCE[suite.kind].get(style)}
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
            cost = each * len(rows)
            self._cells[model, task, style] = Cell(f"{task}, {style}, {model}", measure, own, cost, extra)
        self.rows += len(rows)
        name, _, theirs = _METRICS[suite.kind]
        ours = scorer if isinstance(scorer, str) else scorer.backend.name
        self._notes.append(
            f"{task}: {name} by {ours}, from {settings['samples']} answers a prompt. The paper uses {theirs}."
        )

    def costs(self) -> list[Usage]:
        return [cell.cost for cell in self._cells.values()]

    async def run(self, grid: Grid) -> Findings:
        await grid.score(list(self._cells.values()))
        found = {key: result["rows"] for key, cell in self._cells.items() if (result := grid.result(cell))}
        results = [_record(*key, rows, found.get((*key[:2], "none"))) for key, rows in found.items()]
        tasks = dict.fromkeys(task for _, task, _ in found)
        sections: list[Section] = [
            _table(task, [each for each in results if each["task"] == task]) for task in tasks
        ]
        estimator = self.options.settings.estimator or "default"
        note = f"Entropy (0 to 1), bits and distinct answers come from the {estimator} estimator's classes."
        return Findings("Styles", results, sections, [*self._notes, note])


def _record(
    model: str, task: str, style: str, rows: list[Json | None], plain: list[Json | None] | None
) -> Json:
    scored = [row for row in rows if row]
    means = {name: fmean(row[name] for row in scored) for name in scored[0]}
    low, high = mean_interval([row["score"] for row in scored])
    record = {"model": model, "method": style, "task": task, "rows": len(scored), "low": low, "high": high}
    record |= means
    pairs = [(old["score"], new["score"]) for old, new in zip(plain or (), rows, strict=False) if old and new]
    if style != "none" and pairs:
        before, after = zip(*pairs, strict=True)
        gain = (fmean(after) - fmean(before), *paired_interval(before, after))
        record |= dict(zip(("gain", "gain_low", "gain_high"), gain, strict=True))
    return record


def _table(task: str, results: Sequence[Json]) -> Table:
    name, scale, _ = _METRICS[SUITES[task].kind]
    form = ".1f" if scale == 100 else ".2f"
    rows = [
        [
            *(each[key] for key in ("model", "method", "rows")),
            spread(each["score"], (each["low"], each["high"]), form, scale),
            spread(each["gain"], (each["gain_low"], each["gain_high"]), f"+{form}", scale)
            if "gain" in each
            else None,
            *(each[key] for key in ("entropy", "bits", "distinct")),
        ]
        for each in results
    ]
    columns = ["Model", "Style", "Rows", name.capitalize(), "Change", "Entropy", "Bits", "Distinct"]
    return Table(columns, rows, ".2f", title=task)
