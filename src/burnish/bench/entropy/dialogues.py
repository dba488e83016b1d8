"""The entropy paper's MT-Bench experiments: rewrite each question, then play it against every plain model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from burnish.api.rewriting import plan_rewrite
from burnish.bench import sources
from burnish.bench.cell import Cell, Json, ignore, plan_for, scoring
from burnish.bench.entropy.dialogue_tables import PLAIN, PlayedQuestion, Preferred, dialogue_findings
from burnish.bench.experiment import Options, chosen, written
from burnish.bench.findings import Findings
from burnish.bench.grid import Grid
from burnish.core.errors import InputError
from burnish.core.events import Listener
from burnish.core.results import Preference
from burnish.core.usage import Budget, Usage
from burnish.evaluation.verdict import win_rate
from burnish.methods import METHODS
from burnish.methods.papers.presets import ENTROPY_PAPER
from burnish.run.conversation import rewrite_conversation
from burnish.run.conversation.fresh import measure_turns
from burnish.run.estimate import check_cost
from burnish.run.plan import Plan
from burnish.scoring.scorer import Pairing
from burnish.search.schedule import round_sizes
from burnish.search.shaping.objective import STATED
from burnish.search.shaping.probe import guided, run_probe

SUBSETS = ("writing", "roleplay", "humanities", "stem")
_METHODS = (PLAIN, "opro", "spo", "opro-entropy", "spo-entropy")
_PUBLISHED: dict[str, Preference] = {"writing": 1, "roleplay": 1, "humanities": 0, "stem": -1}  # table 3
_PREFER = {sign: name for name, sign in STATED.items()}

Entry = tuple[str, str, int, str, str]  # model, method, rounds, subset, question


async def probe(cell: Cell, budget: Budget, emit: Listener) -> Json:
    """The style probe of sections 2.2 and 2.3, on all of a subset's questions."""
    plan = plan_for(cell.under(budget), "probe")
    async with scoring(plan, emit, "search") as evaluator:
        found = await run_probe(evaluator, plan.task.rows)
    return found.model_dump(include={"preference", "correlation", "p_value"})


async def rewrite(cell: Cell, budget: Budget, emit: Listener) -> Json:
    """The answers, the entropy and the win rate are of fresh samples, which had no part in choosing."""
    plan = plan_rewrite((), cell.under(budget), ignore)
    done = await rewrite_conversation(plan, budget, emit)
    return {
        "turns": [turn.rewritten for turn in done.turns],
        "answers": done.samples[1],
        "entropy": done.entropy[1],
        "win": done.win_rate and done.win_rate.rate,
    }


async def sample(cell: Cell, budget: Budget, emit: Listener) -> Json:
    plan = plan_for(cell.under(budget), "eval")
    async with scoring(plan, emit) as evaluator:
        outcomes = await measure_turns(evaluator, plan.task.rows)
    return {"questions": [{"answers": list(each.outputs), "entropy": each.entropy} for each in outcomes]}


async def play(cell: Cell, budget: Budget, emit: Listener) -> Json:
    """Sample against sample, in both orders, judged by the question as it was first asked."""
    plan = plan_for(cell.under(budget), "eval")
    async with scoring(plan, emit) as evaluator:

        async def rate(match: tuple[int, list[str], list[str]]) -> float | None:
            number, ours, theirs = match
            pairings = [Pairing(plan.task.rows[number], *pair) for pair in zip(ours, theirs, strict=False)]
            found = win_rate(await evaluator.scorer.matches(pairings), pairings)
            return found.rate if found else None

        return {"wins": [await rate(match) for match in cell.extra["matches"]]}


class Dialogues:
    def __init__(
        self,
        *,
        methods: Sequence[str] = _METHODS,
        tasks: Sequence[str] = SUBSETS,
        rounds: Sequence[int] = (2, 4),
        paper: bool = True,
        probe: bool = True,
        **flags: Any,
    ) -> None:
        self.options = options = Options(**flags)
        records = sources.MT_BENCH.records(
            options.data, "mt_bench/question.jsonl", "question_id", "category", "turns"
        )
        subsets: dict[str, list[dict[str, str]]] = {}
        for record in records:
            subsets.setdefault(record["category"], []).append(record)
        self._subsets = {name: subsets[name][: options.limit] for name in chosen("task", tasks, subsets)}
        self.rows = sum(map(len, self._subsets.values()))
        searched = [name for name in chosen("method", methods, [PLAIN, *METHODS]) if name != PLAIN]
        shapes = any(METHODS[name].shaping != "on request" for name in searched)
        # For the shaped methods, by model and subset: a preference that is given, or the cell that finds it.
        self._given: dict[tuple[str, str], Preferred] = {}
        self._probes: dict[tuple[str, str], Cell] = {}
        self._rewrites: dict[Entry, Cell] = {}
        self._plain: dict[tuple[str, str], Cell] = {}
        self._games: dict[tuple[str, str], Usage] = {}  # what one sample set costs against this plain model
        # Set here, so that methods from outside the paper are sampled and measured as the others are.
        protocol, decoding = (ENTROPY_PAPER.settings, ENTROPY_PAPER.target) if paper else ({}, {})
        shared = {**protocol, **options.shared, "metric": "judge", "method": "spo", "paper": paper}
        shared.pop("prefer", None)  # it would turn shaping on for the plain methods too
        for model, spec in options.models.items():
            own = shared | {"model": {**decoding, **written(spec)}}
            for subset, questions in self._subsets.items():
                settings = own | {"data": [{"turns": each["turns"]} for each in questions]}
                cost = _sampling(plan := plan_for(settings, "eval")) * len(questions) + check_cost(
                    plan, plan.targets[0]
                )
                self._plain[model, subset] = Cell(f"{subset}, plain, {model}", sample, settings, cost)
                self._games[model, subset] = _judging(plan) * 2 * plan.samples(plan.targets[0], "test")
                if shapes:
                    self._plan_preference(model, subset, plan, probe=probe)
                for question, method, count in product(questions, searched, rounds):
                    entry = (model, method, count, subset, question["question_id"])
                    self._rewrites[entry] = _rewrite_cell(entry, own, question["turns"])
        self._systems = 1 + len(searched) * len(set(rounds))

    def _plan_preference(self, model: str, subset: str, plan: Plan, *, probe: bool) -> None:
        if (prefer := self.options.settings.prefer) != "auto":
            self._given[model, subset] = Preferred(STATED[prefer], "given")
        elif probe:
            self._probes[model, subset] = _probe_cell(
                f"{subset}, probe, {model}", self._plain[model, subset], plan
            )
        elif subset in _PUBLISHED:
            self._given[model, subset] = Preferred(_PUBLISHED[subset], "the paper's")
        else:
            raise InputError(
                f"The paper gives no preference for {subset}. Drop --no-probe, or pass --prefer."
            )

    def costs(self) -> list[Usage]:
        cells = [*self._probes.values(), *self._rewrites.values()]
        return [*(cell.cost for cell in cells), *self._scoring_costs()]

    def _scoring_costs(self) -> list[Usage]:
        others = (len(self.options.models) - 1) * self._systems
        games = [cost * (others * len(self._subsets[subset])) for (_, subset), cost in self._games.items()]
        return [*(cell.cost for cell in self._plain.values()), *(cost for cost in games if cost.calls)]

    async def run(self, grid: Grid) -> Findings:
        afterwards = sum(self._scoring_costs(), Usage())
        preferences = await self._preferences(grid, afterwards)
        rewrites = self._with_preferences(preferences)
        await grid.search(list(rewrites.values()), afterwards)
        await grid.score(list(self._plain.values()))
        found = {entry: result for entry, cell in rewrites.items() if (result := grid.result(cell))}
        plain: dict[Entry, Json] = {
            (model, PLAIN, 0, subset, question["question_id"]): answers | {"win": 0.5}
            for (model, subset), cell in self._plain.items()
            for question, answers in zip(
                self._subsets[subset], (grid.result(cell) or {}).get("questions", ()), strict=False
            )
        }
        found = plain | found
        # A model's games against its own plain answers were part of its rewrite.
        wins = {entry: {entry[0]: result["win"]} for entry, result in found.items()}
        games = {key: game for key in self._plain if (game := self._game(*key, found))}
        await grid.score([cell for cell, _ in games.values()])
        for (rival, _), (cell, entries) in games.items():
            for entry, win in zip(entries, (grid.result(cell) or {}).get("wins", ()), strict=False):
                wins[entry][rival] = win
        played = [
            PlayedQuestion(*entry, wins[entry], each["entropy"], each.get("turns", []))
            for entry, each in found.items()
        ]
        judge = self.options.helper("test_judge" if self.options.settings.test_judge else "judge")
        plan = plan_for(next(iter(self._plain.values())).settings, "eval")
        note = (
            f"Win rates are from {plan.samples(plan.targets[0], 'test')} fresh samples a question, "
            f"judged in both orders by {judge.backend.name} (the paper: GPT-4o); a tie counts half. "
            f"The entropy estimator is {plan.settings.estimator or 'default'}."
        )
        return dialogue_findings(played, list(self.options.models), preferences, note)

    async def _preferences(self, grid: Grid, afterwards: Usage) -> dict[tuple[str, str], Preferred]:
        probes = list(self._probes.values())
        unfinished = [cell.cost for cell in probes if grid.result(cell) is None]
        if unfinished:
            grid.require_room(list(self._rewrites.values()), sum(unfinished, afterwards))
        await grid.score(probes)
        preferences = dict(self._given)
        for key, cell in self._probes.items():
            if found := grid.result(cell):
                evidence = f"probed: r = {found['correlation']:+.2f}, p = {found['p_value']:.2f}"
                preferences[key] = Preferred(found["preference"], evidence)
        return preferences

    def _with_preferences(self, preferences: dict[tuple[str, str], Preferred]) -> dict[Entry, Cell]:
        """The rewrites that can be run. A shaped one waits until its subset's probe has finished."""
        cells = {}
        for entry, cell in self._rewrites.items():
            model, method, _, subset, _ = entry
            if METHODS[method].shaping == "on request":
                cells[entry] = cell
            elif preferred := preferences.get((model, subset)):
                cells[entry] = replace(cell, settings=cell.settings | {"prefer": _PREFER[preferred.sign]})
        return cells

    def _game(self, rival: str, subset: str, found: dict[Entry, Json]) -> tuple[Cell, list[Entry]] | None:
        """All the other models' answers on one subset, against this model's plain ones."""
        numbers = {each["question_id"]: number for number, each in enumerate(self._subsets[subset])}
        matches = {
            entry: [numbers[entry[4]], each["answers"], theirs["answers"]]
            for entry, each in found.items()
            if entry[0] != rival
            and entry[3] == subset
            and (theirs := found.get((rival, PLAIN, 0, *entry[3:])))
        }
        if not matches:
            return None
        settings, cost = self._plain[rival, subset].settings, self._games[rival, subset] * len(matches)
        cell = Cell(f"{subset}, against {rival}", play, settings, cost, {"matches": list(matches.values())})
        return cell, list(matches)


def _probe_cell(title: str, plain: Cell, plan: Plan) -> Cell:
    prompts = sum(map(len, guided(plan.task).values()))
    return Cell(title, probe, plain.settings | {"test_size": 0}, plain.cost * prompts)


def _rewrite_cell(entry: Entry, settings: Json, turns: str) -> Cell:
    model, method, rounds, _, question = entry
    paper = settings["paper"] and bool(METHODS[method].paper)
    settings = settings | {"method": method, "rounds": rounds, "paper": paper, "data": [{"turns": turns}]}
    plan = plan_for(settings, "rewrite")
    target, count = plan.targets[0], 1 + len(plan.task.rows[0].follow_ups)
    candidates = sum(round_sizes(plan.method.rounds, plan.settings))
    # A candidate is written, and its answers to one turn are judged; under SPO it then plays a match.
    each = _sampling(plan) * (2 / (count + 1)) + _judging(plan)
    if plan.method.plays_matches:
        each += _judging(plan) * 2 * plan.samples(target, "search")
    test = _sampling(plan) * 2 + _judging(plan) * 2 * plan.samples(target, "test")
    cost = each * (count * (candidates + 1)) + test + check_cost(plan, plan.targets[0])
    return Cell(f"question {question}, {method}, {rounds} rounds, {model}", rewrite, settings, cost)


def _sampling(plan: Plan) -> Usage:
    return plan.row_cost(plan.targets[0], "test")


def _judging(plan: Plan) -> Usage:
    """About what one call costs that compares two answers."""
    return plan.grading.call_cost("search", plan.lengths(plan.targets[0]), 2)
