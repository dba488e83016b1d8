"""What any search does first where the original is longer than `max_length`."""

from burnish.core.events import Notice
from burnish.core.prompts import Prompts
from burnish.evaluation.guards.rules import hard_rules_in
from burnish.methods.shorten import CONDENSE
from burnish.methods.shorten.passages import Passage, passages, without
from burnish.methods.shorten.trial import TRIAL_ROWS
from burnish.scoring.answers.extract import words
from burnish.search.search import Search
from burnish.task.task import Task

_PROPOSALS = 2
_RACE_SHARE = 0.25  # of the budget that is left


async def fit_length(search: Search) -> None:
    """Start the search from a version that fits, so that the original cannot win it."""
    task, original = search.task, search.seed
    if _fits(task, original.prompts):
        return
    if cut := search.add(_cut_to_fit(search), "cut to fit", original):
        search.start_from(cut)  # at once, so that the finalist fits even if the budget ends here
    entrants = await search.propose(CONDENSE, _PROPOSALS, original)
    if not (cut or entrants):
        limit = search.settings.max_length
        advice = "Raise --max-length, lock less, or see --skip-guard."
        search.evaluator.emit(Notice(f"No sound version of the prompt fits in {limit} words. {advice}"))
        return
    if not cut:
        search.start_from(entrants[0])
    search.schedule.allow(search.evaluator.meter.left * _RACE_SHARE)
    await search.scoreboard.measure([original], search.rows[: search.schedule.first_batch])
    search.start_from((await search.rank(entrants, TRIAL_ROWS))[0])


def _cut_to_fit(search: Search) -> Prompts:
    """Without its last sentences. Prose goes first, then lists, and hard rules last."""
    task = search.task
    rules = {rule.text for text in task.prompts.values() for rule in hard_rules_in(text)}
    cut: list[Passage] = []
    for passage in sorted(
        passages(task, task.prompts), key=lambda each: (each.text in rules, each.is_listed, -each.start)
    ):
        shorter = without(task.prompts, [*cut, passage])
        if search.vetting.mend(shorter) == shorter:
            cut.append(passage)
            if _fits(task, shorter):
                break
    return without(task.prompts, cut)


def _fits(task: Task, prompts: Prompts) -> bool:
    limit = task.settings.max_length
    return not limit or len(words(task.wording(prompts))) <= limit
