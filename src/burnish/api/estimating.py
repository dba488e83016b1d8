"""What a command would cost. This is its dry run."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

from burnish.api import rewriting, scoring
from burnish.api.calling import PromptSource, read_settings
from burnish.api.comparing import Side, plan_comparison
from burnish.api.keywords import Keywords
from burnish.core.errors import InputError, did_you_mean
from burnish.core.events import Announcer, Estimate, Listener
from burnish.run import estimate as estimating
from burnish.run.choose import make_plan

_COMMANDS = ("optimize", "eval", "compare", "probe", "rewrite")


def estimate(
    prompt: PromptSource = None,
    data: object = None,
    *,
    command: Literal["optimize", "eval", "compare", "probe", "rewrite"] = "optimize",
    first: Side = None,
    second: Side = None,
    turns: Sequence[str] | str = (),
    on_event: Listener | None = None,
    **settings: Unpack[Keywords],
) -> Estimate:
    """What a command would cost. This calls no model, and writes nothing.

    Args:
        prompt: The user message, with {column} placeholders; or the `Path` of a file that holds it.
        data: The rows: a file's path, a list of dicts or a data frame.
        command: The one to estimate.
        first: For "compare", what is in use.
        second: For "compare", what is to replace it.
        turns: For "rewrite", the user's turns.
        on_event: Called with each notice.
        settings: Those of a task file.
    """
    if command not in _COMMANDS:
        raise InputError(f"There is no command {command!r}. {did_you_mean(command, _COMMANDS)}")
    emit = Announcer(on_event)
    with_prompt: dict[str, Any] = {**settings, "prompt": prompt}
    if command == "rewrite":
        return estimating.estimate_turns(rewriting.plan_rewrite(turns, with_prompt | {"data": data}, emit))
    if command == "compare":
        plan, _ = plan_comparison(first, second, data, with_prompt, emit)
    else:
        plan = make_plan(read_settings(prompt, data, settings, emit), command, emit)
    if command == "optimize":
        return estimating.estimate(plan, estimating.budget_for(plan))
    return scoring.first_guess(plan, command)
