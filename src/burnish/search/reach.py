"""Whether each of a program's prompts reaches the model. A rewrite of one that does not would go unscored."""

from collections.abc import Iterable

from burnish.core.errors import InputError, listed
from burnish.evaluation.outcome import Outcome
from burnish.search.search import Search

_MOST_ROWS, _ROWS_AT_ONCE = 60, 12  # a prompt may serve only some rows, as behind a router


async def require_every_prompt(search: Search) -> None:
    """Run the original on further rows until every prompt has been seen in a call, or stop the run."""
    original, known = search.seed, search.evaluator.known(search.task.prompts)
    for start in range(0, min(_MOST_ROWS, len(search.rows)), _ROWS_AT_ONCE):
        if not unreached(search.task.editable, known.values()):
            return
        await search.scoreboard.measure([original], search.rows[start : start + _ROWS_AT_ONCE])
    refuse_unreached(search.task.editable, list(known.values()))


def unreached(names: Iterable[str], outcomes: Iterable[Outcome]) -> list[str]:
    steps = (step for outcome in outcomes for rollout in outcome.rollouts for step in rollout.trace)
    seen = {name for step in steps for name in step.uses}
    return [name for name in names if name not in seen]


def refuse_unreached(names: Iterable[str], outcomes: list[Outcome]) -> None:
    if not (missing := unreached(names, outcomes)):
        return
    fix = "The program must send a prompt as it is written, apart from placeholders. Leave out any other."
    if not any(rollout.trace for outcome in outcomes for rollout in outcome.rollouts):
        fix = (
            "The program made no call through burnish. A command must take its address from OPENAI_BASE_URL "
            "or ANTHROPIC_BASE_URL, and a function must use `llm` or `llm.base_url`."
        )
    prompts = "prompt" if len(missing) == 1 else "prompts"
    raise InputError(
        f"The {prompts} {listed(missing)} never reached the model in {len(outcomes)} rows. {fix}"
    )
