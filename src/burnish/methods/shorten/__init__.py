"""The search for the shortest prompt that is no worse.

In turns, the optimizer condenses the leader, and code takes passages out of it. Each version is held
against the original, never against the leader, so that small losses cannot add up.
"""

from contextlib import suppress

from burnish.core.errors import OutOfBudget
from burnish.core.prompts import Prompts
from burnish.methods.method import Method
from burnish.methods.shorten.passages import Passage, divide, passages, size, without
from burnish.methods.shorten.trial import TRIAL_ROWS, choose_finalist, keeps_up
from burnish.search.candidate import Candidate
from burnish.search.proposing.optimizer import MetaPrompt
from burnish.search.search import Search

CONDENSE = MetaPrompt(__package__, "condense")
ROUNDS = (2, 7, 2)  # the most versions that are tried: condensed, cut, and condensed again
_WORTH_A_TRIAL = 0.08  # the least share of the leader's length that a version must save
_WORTH_CONDENSING = 0.5  # of the original's length; a shorter leader has been condensed enough


async def shorten(search: Search) -> None:
    with suppress(OutOfBudget):
        for count in search.rounds(ROUNDS):
            step = _condense if search.pool.round % 2 else _cut
            await step(search, count)
            search.crown(search.best)
    await choose_finalist(search)


async def _condense(search: Search, count: int) -> None:
    """Ask for shorter versions of each text. Try the shortest of each together, and then each alone."""
    base, names = search.best, search.task.editable
    if search.pool.round > 1 and _length(search, base.prompts) < _WORTH_CONDENSING:
        return
    drafts = await search.proposer.draft(CONDENSE, count * len(names), base.prompts, [base], search.brief({}))
    versions = [
        (name, draft[name])
        for draft in sorted(drafts, key=lambda each: _length(search, each))
        for name in names
        if len(draft[name]) < len(base.prompts[name])
    ]
    await _try(search, Prompts({**base.prompts, **dict(reversed(versions))}), "condensed")
    for name, text in versions:
        await _try(search, search.best.prompts.with_text(name, text), "condensed")


async def _cut(search: Search, count: int) -> None:
    """Take out all that may go. Where that does harm, take out each part alone, the longest group first."""
    base = search.best.prompts
    groups = [_spare(search, base)]
    gone: list[Passage] = []
    while count and groups:
        group = groups.pop()
        shorter = without(base, gone + group)
        if not _saves_enough(search, shorter):
            continue
        count -= 1
        if await _try(search, shorter, f"without {len(group)} of its sentences"):
            gone += group
        elif len(group) > 1:
            groups = sorted(groups + divide(group), key=size)


def _spare(search: Search, prompts: Prompts) -> list[Passage]:
    """The passages that the guards could do without, all at once. Of a repeated rule, the first stays."""
    spare: list[Passage] = []
    for passage in reversed(passages(search.task, prompts)):
        if not search.objective.objection(without(prompts, [passage, *spare]), []):
            spare.insert(0, passage)
    return spare


async def _try(search: Search, prompts: Prompts, origin: str) -> Candidate | None:
    """Let these prompts lead, if they are shorter and keep up with the original."""
    candidate = search.add(prompts, origin, search.best)
    if candidate is None:
        return None
    if not _saves_enough(search, candidate.prompts):
        candidate.fate = "saves too little to be worth trying"
        return None
    if not await keeps_up(search, candidate):
        return None
    search.favour(candidate)
    return candidate


def _saves_enough(search: Search, prompts: Prompts) -> bool:
    return _length(search, prompts) < (1 - _WORTH_A_TRIAL) * _length(search, search.best.prompts)


def _length(search: Search, prompts: Prompts) -> float:
    """Of the texts that may be edited, as a share of the original's."""
    names, original = search.task.editable, search.task.prompts
    return sum(len(prompts[name]) for name in names) / max(1, sum(len(original[name]) for name in names))


SHORTEN = Method(shorten, ROUNDS, race_rows=TRIAL_ROWS)
