"""What a run is to achieve: its goal, and the objective that it ranks by."""

from collections.abc import Callable, Sequence
from typing import Literal

from burnish.core.errors import InputError
from burnish.core.events import Listener, Notice
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.guards import GUARDS
from burnish.evaluation.guards.custom import CustomGuard, check_guard_function
from burnish.evaluation.guards.rules import RulesGuard, ShorteningGuard
from burnish.evaluation.macro_f1 import MeanF1
from burnish.evaluation.objective import LengthPenalty, Objective
from burnish.evaluation.verdict import Goal
from burnish.methods.method import Method
from burnish.run.plan import Purpose
from burnish.runtime.model import ModelConfig
from burnish.scoring.metrics.custom.loading import load_function
from burnish.search.procedure import Procedure
from burnish.search.shaping.objective import Shaped, ShapedByTrend
from burnish.task.settings import Settings

Shaping = Literal["needed", "wanted"] | None
"""Whether a run uses entropy: it cannot do without, or it does where it can."""


def choose_goal(settings: Settings, purpose: Purpose, emit: Listener) -> Goal:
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


def choose_objective(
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


def choose_shaping(settings: Settings, method: Method, purpose: Purpose, *, judged: bool) -> Shaping:
    searches = purpose in ("optimize", "rewrite")
    stated = settings.prefer in ("creative", "conservative")
    if purpose == "probe" or (searches and (stated or method.shaping == "always")):
        return "needed"
    if searches and judged and method.shaping == "when judged" and settings.prefer == "auto":
        return "wanted"
    return None


def shaped_objective(
    shaping: Shaping, settings: Settings, targets: Sequence[ModelConfig], purpose: Purpose
) -> type[Shaped] | None:
    """The objective that entropy shapes, if the targets' answers can vary."""
    can_vary = settings.samples != 1 and all(config.temperature != 0 for config in targets)
    if shaping == "needed" and not can_vary:
        raise InputError(
            "Entropy needs several different answers. Set a temperature above 0, and samples above 1."
        )
    if not (shaping and can_vary):
        return None
    return ShapedByTrend if purpose == "rewrite" else Shaped
