"""Which of several prompts to work on, going by what the traces show."""

from collections import Counter

from burnish.core.rows import Row
from burnish.core.traces import Step
from burnish.evaluation.outcome import Outcome
from burnish.methods.auto.ledger import Ledger
from burnish.search.search import Search


def suspicion(search: Search, ledger: Ledger) -> dict[str, float]:
    """For each prompt: the errors that it had a part in, weighed by how often its rows go wrong."""
    wrong = set(ledger.errors())
    rows, errors = Counter[str](), Counter[str]()
    for row, outcome in ledger.items():
        involved = _involved(search, row, outcome)
        rows.update(involved)
        errors.update(involved if row in wrong else ())
    return {name: errors[name] ** 2 / max(1, rows[name]) for name in search.task.editable}


def answering_prompt(search: Search) -> str:
    """The one that a program's last call most often has. Without a program, the first."""
    last_used = Counter(name for trace in _traces(search) if trace for name in trace[-1].uses)
    return max(search.task.editable, key=last_used.__getitem__)


def usual_order(search: Search) -> list[str]:
    """The order in which a program most often first sends its prompts."""
    orders = Counter(
        tuple(dict.fromkeys(name for step in trace for name in step.uses)) for trace in _traces(search)
    )
    return list(max(orders, key=orders.__getitem__, default=()))


def tool_of(name: str) -> str | None:
    """The tool that the description of this name belongs to, if it is a tool's."""
    kind, *path = name.split(".")
    return path[0] if kind == "tools" and path else None


def _traces(search: Search) -> list[tuple[Step, ...]]:
    """Those of the original."""
    outcomes = search.evaluator.known(search.task.prompts).values()
    return [rollout.trace for outcome in outcomes for rollout in outcome.rollouts]


def _involved(search: Search, row: Row, outcome: Outcome) -> list[str]:
    """The prompts that were in the row's calls; of tools, those that were called or should have been."""
    trace, editable = outcome.rollouts[0].trace, search.task.editable
    if used := {name for step in trace for name in step.uses}:
        return [name for name in editable if name in used]
    tools = {call.name.casefold() for step in trace for call in step.reply.tool_calls}
    tools.add(search.evaluator.scorer.label_of(row) or "")
    return [name for name in editable if (tool := tool_of(name)) is None or tool.casefold() in tools]
