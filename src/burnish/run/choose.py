"""The one place that turns settings into objects.

Whether a task is judged, shaped, few-shot or run as in its paper is decided here, and becomes an object.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from burnish.core.errors import InputError
from burnish.core.events import Listener, Notice
from burnish.core.names import function_name
from burnish.core.rows import Row
from burnish.data.nested import find
from burnish.data.split import distinct, find_units, identity, split
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.guards import GUARDS
from burnish.evaluation.guards.custom import CustomGuard, check_guard_function
from burnish.evaluation.guards.rules import RulesGuard, ShorteningGuard
from burnish.evaluation.macro_f1 import MeanF1
from burnish.evaluation.objective import LengthPenalty, Objective
from burnish.evaluation.verdict import Goal
from burnish.methods import METHODS
from burnish.methods.method import Method, Preset
from burnish.methods.shorten.fitting import fit_length
from burnish.programs.few_shot import FewShotProgram, few_shot_pieces
from burnish.programs.pipeline import pipeline_program
from burnish.programs.program import Program
from burnish.programs.template import TemplateProgram, all_answers
from burnish.run.grading import Grading, choose_grading
from burnish.run.models import ModelResolver
from burnish.run.plan import Plan, Target, require_price
from burnish.runtime.model import ModelConfig, Phase
from burnish.scoring.metrics import JUDGE, METRICS
from burnish.scoring.metrics.custom.loading import load_function
from burnish.scoring.metrics.selection import choose_metric
from burnish.scoring.scorer import Scorer
from burnish.search.procedure import DEFAULT, PUBLISHED, Procedure
from burnish.search.reach import require_every_prompt
from burnish.search.shaping.objective import Shaped, ShapedByTrend
from burnish.search.shaping.opening import open_with_guidances
from burnish.task.chat import USER
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings
from burnish.task.task import Task, load_task
from burnish.task.template.syntaxes import PLAIN

Purpose = Literal["optimize", "eval", "compare", "probe", "rewrite"]
_HELD_OUT_TO_SHORTEN = 0.7  # that search needs few rows, and its test many


def make_plan(settings: Settings, purpose: Purpose, emit: Listener) -> Plan:
    """Read and check everything. Bad input ends here, before it costs a call.

    Args:
        settings: What the user asked for.
        purpose: The command that the plan is for.
        emit: Told what was read and inferred.
    """
    goal = _goal(settings, purpose, emit)
    if goal.shortens and settings.test_size is None:
        settings = settings.model_copy(update={"test_size": _HELD_OUT_TO_SHORTEN})
    method, method_name = _method(settings, goal)
    preset, procedure = _preset(settings, method, purpose)
    unset = {key: value for key, value in preset.settings.items() if getattr(settings, key) is None}
    settings = settings.model_copy(update=unset)

    models = ModelResolver(settings, emit)
    has_pipeline = any(backend.takes_row for backend, _ in models.targets)
    if has_pipeline and settings.has_program:
        raise InputError(
            "A model that takes a row cannot serve a program. Name a model, or drop the program."
        )
    whole = choose_task(settings, own_placeholders=has_pipeline)
    program = _own_program(whole, models) if settings.has_program else choose_program(whole)
    task, test_rows, program = _divide(whole, program, purpose, emit)
    metric = choose_metric(whole, task.rows)
    grading = choose_grading(metric, models, preset.judge, settings)
    _describe(whole, grading, emit)
    _check_purpose(task, len(models.targets), purpose)

    judged = metric is None
    if judged and isinstance(
        program, TemplateProgram
    ):  # a judge grades the whole conversation; a metric, its last answer
        program = replace(program, output_of=all_answers)
    searches = purpose in ("optimize", "rewrite")
    stated = settings.prefer in ("creative", "conservative")
    must_shape = purpose == "probe" or (searches and (stated or method.shaping == "always"))
    may_shape = searches and judged and method.shaping == "when judged" and settings.prefer == "auto"
    decoding = _target_decoding(task, preset, metric, program)
    configs = [models.target(each, task, decoding, sampled=must_shape or judged) for each in models.targets]
    can_shape = settings.samples != 1 and all(config.temperature != 0 for config in configs)
    if must_shape and not can_shape:
        raise InputError(
            "Entropy needs several different answers. Set a temperature above 0, and samples above 1."
        )
    shaped = can_shape and (must_shape or may_shape)

    baseline = None
    if settings.baseline_model and purpose in ("optimize", "compare"):
        config = models.target(
            models.open(settings.baseline_model), task, decoding, sampled=must_shape or judged
        )
        if config.spec in [each.spec for each in configs]:
            raise InputError(
                "The baseline model is also the target. Give --model the one that is to replace it."
            )
        baseline = _target(config, program, task)

    entropy_phases: list[Phase] = []
    if shaped:
        entropy_phases = ["search", "test"]
    elif judged:
        entropy_phases = ["test"]
    shaping: type[Shaped] | None = None
    if shaped:
        shaping = ShapedByTrend if purpose == "rewrite" else Shaped
    openings = [require_every_prompt] if settings.has_program else []
    if settings.max_length and purpose == "optimize":
        openings.append(fit_length)
    if shaping is Shaped:
        openings.append(open_with_guidances)
    plan = Plan(
        whole=whole,
        task=task,
        test_rows=test_rows,
        targets=[_target(config, program, task) for config in configs],
        grading=grading,
        objective=_objective(settings, procedure, shaping, goal),
        goal=goal,
        baseline=baseline,
        method=method,
        method_name=method_name,
        procedure=procedure,
        openings=openings,
        optimizer=models.optimizer(task, preset.optimizer) if searches else None,
        entropy_phases=entropy_phases,
        encoder=models.encoder(settings.encoder) if entropy_phases else None,
    )
    if settings.budget_usd:
        plan.require_prices()
    return plan


def choose_task(settings: Settings, *, own_placeholders: bool = False) -> Task:
    """The task, with its rows read as its way of scoring needs them.

    Args:
        settings: What the user asked for.
        own_placeholders: Whether the user's own code fills the names that are not columns.
    """
    named = METRICS.get(settings.metric) if isinstance(settings.metric, str) else None
    reads_letters = named.reads_letters if named else settings.metric is None
    return load_task(
        settings,
        own_placeholders=own_placeholders or settings.has_program,
        needs_target=not settings.describes_quality and settings.metric != JUDGE,
        letters_options=reads_letters and not settings.has_program,
    )


def choose_program(task: Task) -> TemplateProgram:
    """A few-shot template where the prompt names the target after its inputs, and else a plain one."""
    settings = task.settings
    program = TemplateProgram(task.template, definitions=task.definitions)
    if few_shot_pieces(task.template, task.prompts[USER]):
        shots = (task.shot_rows or [])[: settings.shots]
        program = FewShotProgram(
            task.template, definitions=task.definitions, shots=shots, context_tokens=settings.context_tokens
        )
    if fault := program.fault(task.prompts):
        raise InputError(fault)
    return program


def _own_program(task: Task, models: ModelResolver) -> Program:
    """These are imported here, since most runs need no server."""
    from burnish.programs.own.command import CommandProgram
    from burnish.programs.own.function import FunctionProgram

    def priced(config: ModelConfig) -> ModelConfig:
        if task.settings.budget_usd:
            require_price(config)
        return config

    def open_model(name: str) -> ModelConfig:
        return priced(models.target(models.open(name), task, {}, sampled=False))

    def open_encoder(name: str, dimensions: int | None) -> ModelConfig:
        """The one that the program's client would have reached."""
        extra = {"dimensions": dimensions} if dimensions else {}
        config = models.encoder(ModelSpec(model=f"openai:{name}", extra=extra))
        assert isinstance(config, ModelConfig)
        return priced(config)

    kind = CommandProgram if task.settings.run else FunctionProgram
    return kind(task, open_model, open_encoder)


def _goal(settings: Settings, purpose: Purpose, emit: Listener) -> Goal:
    margin, given = settings.margin / 100, settings.model_fields_set
    shortens = settings.baseline_model is None
    if purpose == "compare" and ("margin" in given or settings.goal == "cheaper"):
        return Goal(margin, shortens=shortens)
    if purpose != "optimize":
        return Goal()
    implied = "goal" not in given and (settings.baseline_model or settings.method == "shorten")
    if settings.goal == "cheaper" or implied:
        return Goal(margin, must_save=True, shortens=shortens)
    if "margin" in given:
        emit(Notice("The margin counts only with --goal cheaper, so this run looks for a gain."))
    return Goal()


def _method(settings: Settings, goal: Goal) -> tuple[Method, str]:
    usual = "shorten" if goal.shortens else "auto"
    named = settings.method or ("promise" if settings.paper else usual)
    if callable(named):
        return Method(named), function_name(named)
    return METHODS.find(named), named


def _preset(settings: Settings, method: Method, purpose: Purpose) -> tuple[Preset, Procedure]:
    if not settings.paper:
        return Preset(), DEFAULT
    if method.paper is None and purpose == "optimize":
        raise InputError(
            "--paper needs a method from a paper: promise, ape, opro, spo, or one of those with -entropy."
        )
    return method.paper or Preset(), PUBLISHED


def _divide(
    whole: Task, program: Program, purpose: Purpose, emit: Listener
) -> tuple[Task, list[Row], Program]:
    """The task as a search sees it, the test rows, and the program with its shots, which are in neither."""
    settings = whole.settings
    test_rows: list[Row] = []
    if purpose in ("optimize", "probe"):
        size = settings.test_size
        units = _units(whole, emit)
        rows, test_rows = split(whole.rows, size=size, seed=settings.seed, test=whole.test_rows, units=units)
    elif purpose == "compare":
        rows = distinct(whole.rows, _units(whole, emit).__getitem__)
    else:
        rows = whole.rows
    if isinstance(program, FewShotProgram):
        program = replace(program, shots=program.shots or distinct(rows)[: settings.shots])
        shown = set(map(identity, program.shots))
        rows = [row for row in rows if identity(row) not in shown]
        test_rows = [row for row in test_rows if identity(row) not in shown]
        if not rows:
            raise InputError(
                f"All the rows are used as the {settings.shots} shots. Add rows, or lower --shots."
            )
    without_tables = settings.model_copy(update={"data": None, "test_data": None, "shots_data": None})
    return replace(whole, settings=without_tables, rows=rows, test_rows=None), test_rows, program


def _units(task: Task, emit: Listener) -> dict[Row, str]:
    settings = task.settings
    rows = [*task.rows, *(task.test_rows or ())]
    group = settings.group and find(settings.data, settings.group).name
    if group and any(group not in row.fields for row in task.test_rows or ()):
        raise InputError(f"The test rows have no column {group!r}, which --group names. Add it.")
    units = find_units(rows, group)
    if (count := len(set(units.values()))) < len(rows):
        alike = "repeats, near-copies or of one group" if group else "repeats or near-copies"
        emit(Notice(f"Some rows are {alike}, so the {len(rows):,} count as {count:,} in a test."))
    return units


def _target_decoding(task: Task, preset: Preset, metric: Scorer | None, program: Program) -> dict[str, Any]:
    """What the target uses where neither the user nor its own settings say."""
    decoding = dict(preset.target)
    labels = metric.labels if metric else ()
    if task.file and task.file.header.top_p is not None:
        decoding["top_p"] = task.file.header.top_p
    if task.settings.answer_from == "probability":
        if not labels or task.settings.has_program:
            raise InputError("answer_from: probability needs the metric label or choice, and no program.")
        decoding |= {"max_tokens": 1, "temperature": 0.0, "options": labels}
    answers_are_letters = metric and labels and not metric.named_labels
    if answers_are_letters and isinstance(program, FewShotProgram):
        decoding |= preset.exam_target
    return decoding


def _target(config: ModelConfig, program: Program, task: Task) -> Target:
    if task.settings.edit == "schema" and not config.backend.reads_schema:
        raise InputError(
            f"{config.backend.name} never reads a schema's descriptions, so rewriting them would change "
            "nothing. Edit the prompt, or choose a hosted model."
        )
    if config.backend.takes_row and isinstance(program, TemplateProgram):
        return Target(config, pipeline_program(program, task.columns.target))
    return Target(config, program)


def _objective(
    settings: Settings, procedure: Procedure, shaping: type[Shaped] | None, goal: Goal
) -> Callable[[Evaluator], Objective]:
    skipped = [GUARDS.find(name) for name in settings.skip_guard]
    built_in = [guard for guard in GUARDS.values() if guard not in skipped]
    if goal.shortens:
        built_in = [ShorteningGuard if guard is RulesGuard else guard for guard in built_in]
    own = [each if callable(each) else load_function(each, "guard") for each in settings.guard]
    for function in own:
        check_guard_function(function)

    def make(evaluator: Evaluator) -> Objective:
        task, scorer = evaluator.task, evaluator.scorer
        guards = [guard(task, scorer) for guard in built_in]
        guards += [CustomGuard(task, scorer, function) for function in own]
        objective = MeanF1(scorer, guards) if scorer.averaged_by_label else Objective(guards)
        objective = LengthPenalty(objective, procedure.length_penalty, evaluator.length)
        return shaping(objective, settings, procedure) if shaping else objective

    return make


def _check_purpose(task: Task, models: int, purpose: Purpose) -> None:
    if models > 1 and purpose != "optimize":
        raise InputError(f"{purpose} takes one model. Run it once for each.")
    described = any(task.prompts.values()) or task.columns.target or task.settings.describes_quality
    if purpose == "optimize" and not described:
        raise InputError(
            "There is no prompt to start from. "
            "Pass --prompt, or --target or --requirements to have one written."
        )


def _describe(task: Task, grading: Grading, emit: Listener) -> None:
    facts = [f"Rows: {len(task.rows):,}", f"input: {', '.join(task.columns.inputs)}"]
    if task.columns.target:
        facts.append(f"{grading.target_role}: {task.columns.target}")
    facts += task.columns.log.facts()
    facts.append(f"metric: {grading.name}" if task.settings.metric else f"metric: {grading.name} (inferred)")
    if task.template.syntax is not PLAIN:
        facts.append(f"template: {task.template.syntax.name}")
    emit(Notice(f"{'; '.join(facts)}."))
    if task.file and task.file.header.ignored:
        ignored = ", ".join(task.file.header.ignored)
        emit(Notice(f"{task.file.origin}: not sending {ignored}. A model's `extra` can send them."))
