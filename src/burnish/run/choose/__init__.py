"""The one place that turns settings into objects.

Whether a task is judged, shaped, few-shot or run as in its paper is decided here, and becomes an object.
"""

from dataclasses import replace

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
from burnish.run.choose.aims import choose_goal, choose_objective, choose_shaping, shaped_objective
from burnish.run.choose.programs import choose_program, choose_target, own_program, target_decoding
from burnish.run.choose.rows import divide_rows
from burnish.run.grading import Grading, choose_grading
from burnish.run.models import ModelResolver, OpenModel
from burnish.run.plan import Plan, Purpose, Target, require_price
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

__all__ = [
    "GUARDS",
    "USER",
    "CustomGuard",
    "Evaluator",
    "FewShotProgram",
    "LengthPenalty",
    "MeanF1",
    "ModelConfig",
    "ModelSpec",
    "Objective",
    "Program",
    "Purpose",
    "Row",
    "RulesGuard",
    "Scorer",
    "ShapedByTrend",
    "ShorteningGuard",
    "check_guard_function",
    "choose_program",
    "choose_task",
    "distinct",
    "few_shot_pieces",
    "find",
    "find_units",
    "identity",
    "load_function",
    "make_plan",
    "pipeline_program",
    "require_price",
    "split",
]

_HELD_OUT_TO_SHORTEN = 0.7  # that search needs few rows, and its test many


def make_plan(settings: Settings, purpose: Purpose, emit: Listener) -> Plan:
    """Read and check everything. Bad input ends here, before it costs a call.

    Args:
        settings: What the user asked for.
        purpose: The command that the plan is for.
        emit: Told what was read and inferred.
    """
    goal = choose_goal(settings, purpose, emit)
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
    program = own_program(whole, models) if settings.has_program else choose_program(whole)
    task, test_rows, program = divide_rows(whole, program, purpose, emit)
    metric = choose_metric(whole, task.rows)
    grading = choose_grading(metric, models, preset.judge, settings)
    _describe(whole, grading, emit)
    _check_purpose(task, len(models.targets), purpose)

    judged = metric is None
    if judged and isinstance(program, TemplateProgram):
        program = replace(program, output_of=all_answers)  # a metric reads only the last answer
    wish = choose_shaping(settings, method, purpose, judged=judged)
    decoding = target_decoding(task, preset, metric, program)

    def target_for(model: OpenModel) -> Target:
        config = models.target(model, task, decoding, sampled=judged or wish == "needed")
        return choose_target(config, program, task)

    targets = list(map(target_for, models.targets))
    shaping = shaped_objective(wish, settings, [target.config for target in targets], purpose)
    baseline = None
    if settings.baseline_model and purpose in ("optimize", "compare"):
        baseline = target_for(models.open(settings.baseline_model))
        if baseline.config.spec in [target.config.spec for target in targets]:
            raise InputError(
                "The baseline model is also the target. Give --model the one that is to replace it."
            )

    entropy_phases: list[Phase] = []
    if shaping:
        entropy_phases = ["search", "test"]
    elif judged:
        entropy_phases = ["test"]
    openings = [require_every_prompt] if settings.has_program else []
    if settings.max_length and purpose == "optimize":
        openings.append(fit_length)
    if shaping is Shaped:
        openings.append(open_with_guidances)
    searches = purpose in ("optimize", "rewrite")
    plan = Plan(
        whole=whole,
        task=task,
        test_rows=test_rows,
        targets=targets,
        grading=grading,
        objective=choose_objective(settings, procedure, shaping, goal),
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
