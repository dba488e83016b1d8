"""PromISe's experiments: search each task's template, then score every method on the same held-out rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from burnish.api import runs
from burnish.api.optimizing import optimize_async
from burnish.bench.cell import Cell, Json, plan_for, scoring
from burnish.bench.experiment import Options, chosen, written
from burnish.bench.findings import Findings
from burnish.bench.grid import Grid
from burnish.bench.promise.exam_data import Exam
from burnish.bench.promise.exam_tables import MANUAL, Scored, exam_findings
from burnish.core.errors import InputError
from burnish.core.events import Listener
from burnish.core.usage import Budget, Usage
from burnish.data.files import expand_user, read_text
from burnish.methods import METHODS
from burnish.run.estimate import estimate

_REFINED = "refined"
ABLATIONS: dict[str, Json] = {
    "no-introspection": {"introspect": False},
    _REFINED: {},  # it changes which of the search's prompts is tested
    "probability": {"answer_from": "probability"},
    "text": {"answer_from": "text"},
}
_PROTOCOL = {"metric": "choice", "target": "answer", "context_tokens": 2048}
_HELD_OUT, _FEWEST = 0.85, 4
_SEARCH_ONLY = ("optimizer", "method", "paper", "rounds", "candidates", "introspect", "test_size")


async def search_task(cell: Cell, budget: Budget, emit: Listener) -> Json:
    """Each model's leader after each round, and its best refined prompt. The cell holds no test rows."""
    with TemporaryDirectory() as folder:
        try:
            result = await optimize_async(**cell.under(budget), out=Path(folder), on_event=emit)
        finally:
            runs.forget(Path(folder))
    found = {}
    for each in result.models or [result]:
        tried = each.details.candidates
        earlier = [tried[ended.best].prompt for ended in each.details.rounds[:-1]]
        refined = [one for one in tried if one.round > 1 and one.score is not None]
        best = max(refined, key=lambda one: (one.rows, one.score), default=None)
        found[each.model] = {
            "leaders": [*earlier, each.candidate],
            _REFINED: best.prompt if best else each.candidate,
        }
    return found


async def score(cell: Cell, budget: Budget, emit: Listener) -> Json:
    plan = plan_for(cell.under(budget), "eval")
    async with scoring(plan, emit) as evaluator:
        [outcomes] = await evaluator.measure([plan.task.prompts], plan.task.rows)
    return {"scores": [each.score for each in outcomes], "answers": [each.answer for each in outcomes]}


class Exams:
    def __init__(
        self,
        exam: Exam,
        *,
        methods: Sequence[str] = (MANUAL, "ape", "promise"),
        tasks: Sequence[str] = (),
        api: str | None = None,
        prompt_file: str | None = None,
        tokenizer: str | None = None,
        paper: bool = True,
        **flags: Any,
    ) -> None:
        self.options, self._exam = Options(**flags), exam
        self._methods = {name: _method(name, paper) for name in methods}
        self._searched = [name for name, settings in self._methods.items() if "method" in settings]
        self._curve = self.options.settings.rounds is not None
        given = {key: value for key, value in (("api", api), ("tokenizer", tokenizer)) if value}
        self._models = {name: _target(written(spec) | given) for name, spec in self.options.models.items()}
        self._template = read_text(expand_user(prompt_file)) if prompt_file else None
        self._tasks: dict[str, Json] = {}  # the settings that score the manual prompt on the held-out rows
        self._searches: dict[tuple[str, str], Cell] = {}
        self._costs: dict[tuple[str, str], Usage] = {}
        self.rows = 0
        for task in chosen("task", tasks or list(exam.groups), exam.groups):
            self._add(task)

    def _add(self, task: str) -> None:
        options, paper = self.options, self._exam.read(self.options.data, task, self._template)
        template = paper.template.rstrip("\n").replace("{subject}", paper.subject)
        rows = paper.rows[: options.limit]
        self.rows += len(rows)
        settings = _PROTOCOL | options.shared | {"prompt": template, "shots_data": paper.shots, "data": rows}
        settings["model"] = list(self._models.values())
        if self._searched:
            if options.settings.test_size is None and len(rows) < _FEWEST:
                raise InputError(
                    f"A search and its test need at least {_FEWEST} rows of {task}. Raise --limit."
                )
            whole = plan_for({"test_size": _HELD_OUT} | settings, "optimize")
            seen, rows = ([dict(row.fields) for row in side] for side in (whole.task.rows, whole.test_rows))
            if not rows:
                raise InputError(f"No row of {task} is held out. Raise --limit or --test-size.")
            for name in self._searched:
                own = settings | self._methods[name] | {"data": seen, "test_size": 0}
                cost = estimate(plan_for(own, "optimize"), Budget()).usage
                self._searches[task, name] = Cell(f"{task}, {name}", search_task, own, cost)
        self._tasks[task] = settings | {"data": rows}
        for model, spec in self._models.items():
            plan = plan_for(
                self._tasks[task] | {"model": spec, "data": rows[:: len(rows) // 100 + 1]}, "eval"
            )
            self._costs[task, model] = plan.row_cost(plan.targets[0], "test") * len(rows)

    def costs(self) -> list[Usage]:
        return [*(cell.cost for cell in self._searches.values()), *self._scoring_costs()]

    def _scoring_costs(self) -> list[Usage]:
        prompts = len(self._methods) + len(self._searched) * ((self.options.settings.rounds or 1) - 1)
        return [*self._costs.values()] * prompts

    async def run(self, grid: Grid) -> Findings:
        await grid.search(list(self._searches.values()), sum(self._scoring_costs(), Usage()))
        cells = {
            (model, method, task): [self._scoring(model, method, task, each) for each in leaders]
            for task in self._tasks
            for model in self._models
            for method in self._methods
            if (leaders := self._leaders(grid, model, method, task))
        }
        await grid.score([cell for rounds in cells.values() for cell in rounds])
        scored = []
        for (model, method, task), rounds in cells.items():
            results = [found for cell in rounds if (found := grid.result(cell))]
            if len(results) == len(rounds):
                scores = [each["scores"] for each in results]
                prompt, seed = rounds[-1].settings["prompt"], self._tasks[task]["prompt"]
                group = self._exam.groups[task]
                unread = results[-1]["answers"].count(None) - scores[-1].count(None)
                scored.append(Scored(model, method, task, group, prompt, seed, scores, unread))
        findings = exam_findings(
            self._exam,
            scored,
            held_out=bool(self._searched),
            curve=self._curve,
            own_manual=not self._template,
        )
        return replace(findings, notes=[*findings.notes, *self._token_notes()])

    def _token_notes(self) -> list[str]:
        return [
            f"{name}'s tokens are estimated, so it may get other shots than would fit. See --tokenizer."
            for name, spec in self._models.items()
            if not (spec["model"].startswith("local:") or "tokenizer" in spec)
        ]

    def _leaders(self, grid: Grid, model: str, method: str, task: str) -> list[str]:
        """The prompts to score; the last is the method's result."""
        if method not in self._searched:
            return [self._tasks[task]["prompt"]]
        if not (found := (grid.result(self._searches[task, method]) or {}).get(model)):
            return []
        leaders: list[str] = found["leaders"]
        if _REFINED in method.split("+"):
            leaders = [*leaders[:-1], found[_REFINED]]
        return leaders if self._curve else leaders[-1:]

    def _scoring(self, model: str, method: str, task: str, prompt: str) -> Cell:
        """Methods that end on one prompt share this cell."""
        settings = (
            self._tasks[task] | self._methods[method] | {"model": self._models[model], "prompt": prompt}
        )
        settings = {name: value for name, value in settings.items() if name not in (*_SEARCH_ONLY, "judge")}
        return Cell(f"{task}, {method}, {model}", score, settings, self._costs[task, model])


def _method(name: str, paper: bool) -> Json:
    """The settings that a name such as `promise+no-introspection` stands for."""
    method, *ablations = name.split("+")
    chosen("method", [method], [MANUAL, *METHODS])
    settings = {} if method == MANUAL else {"method": method, "paper": paper and bool(METHODS[method].paper)}
    for ablation in chosen("ablation", ablations, ABLATIONS):
        settings |= ABLATIONS[ablation]
    return settings


def _target(spec: Json) -> Json:
    """As in the paper: one greedy token, and no chat template where that is ours to choose."""
    usual = {
        "temperature": 0.0,
        "max_tokens": 1,
        "api": "completion" if spec["model"].startswith("local:") else "chat",
    }
    return usual | spec
