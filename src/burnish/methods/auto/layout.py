"""Changes to a prompt that need no optimizer, each tried only where the replies give a reason to."""

from burnish.core.prompts import Prompts
from burnish.evaluation.guards.form import FormGuard
from burnish.methods.auto.blame import answering_prompt
from burnish.methods.auto.ledger import Ledger
from burnish.search.proposing.edits import input_start
from burnish.search.search import Search

_OFTEN = 0.25  # of the replies


def other_layouts(search: Search, ledger: Ledger, wording: Prompts) -> list[Prompts]:
    """Where many replies hold no answer, the model has lost sight of the question."""
    if search.task.definitions.edited:
        return []
    unanswered = sum(outcome.answer is None for outcome in ledger.values())
    if unanswered < _OFTEN * len(ledger) or not unanswered or search.task.definitions.has_tools:
        return []
    return [
        prompts
        for prompts in (_asking_for_the_answer(search, ledger, wording), _input_first(search, wording))
        if prompts
    ]


def _asking_for_the_answer(search: Search, ledger: Ledger, wording: Prompts) -> Prompts | None:
    """With a last line that asks for the answer alone, unless the replies have a form to keep."""
    scorer, part = search.evaluator.scorer, _last_prompt(search)
    form = FormGuard(search.task, scorer)
    instruction = scorer.instruction()
    if not instruction or form.asked_for() or form.contract(list(ledger.values())):
        return None
    request = instruction.partition(". ")[2] or instruction
    return wording.with_text(part, f"{wording[part]}\n\n{request}".lstrip())


def _last_prompt(search: Search) -> str:
    """The one that the model reads last before it answers."""
    return answering_prompt(search) if search.settings.has_program else search.task.editable[-1]


def _input_first(search: Search, wording: Prompts) -> Prompts | None:
    """With the instructions after the input. What wraps the input moves with it."""
    part = _last_prompt(search)
    text = wording[part]
    start = input_start(text, search.task.template)
    if not 0 < start < len(text) or search.evaluator.program.shots:
        return None
    return wording.with_text(part, f"{text[start:]}\n\n{text[:start].rstrip()}")
