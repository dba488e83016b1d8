"""Whether a shorter prompt does as well as the original, going by search rows."""

import math
from contextlib import suppress

from burnish.core.errors import OutOfBudget
from burnish.evaluation.saving import row_costs, saving
from burnish.search.candidate import Candidate
from burnish.search.search import Search

TRIAL_ROWS = 50  # most of a budget is better spent on the test, which needs hundreds
_MOST_FINAL_ROWS = 200
_FINALISTS = 3
_CLEARLY = 0.3  # the alpha at which a trial ends early; a search may act on less than a verdict needs
_TEST_ALPHA = 0.05


async def keeps_up(search: Search, candidate: Candidate) -> bool:
    """Whether it loses at most half of the margin, costs no more than the leader, and passes the guards."""
    board, original = search.scoreboard, search.candidates[0]
    if search.safety.objects_to(candidate):  # by its text alone
        return False
    rows, most = search.schedule.first_batch, min(TRIAL_ROWS, len(search.rows))
    while True:
        await board.measure([original, search.best, candidate], search.rows[:rows])
        if not (pairs := board.pairs(original, candidate)):
            candidate.fate = "could not be scored"
            return False
        change = search.objective.compare(pairs, _CLEARLY)
        if rows >= most or change.interval[1] < 0:
            break
        rows = most if 3 * rows > most else 2 * rows

    loss = change.before - change.after
    if round(loss, 9) > _margin(search) / 2:
        candidate.fate = f"{loss * 100:.1f} points behind the original on {len(pairs)} rows"
        return False
    # Replies may grow, and a provider caches only a long prompt, so a shorter one can cost more.
    # So few rows cannot prove a saving where replies vary in length; that is left to the test.
    met = [pair.row for pair in pairs]
    costs = (row_costs(search.evaluator, each.prompts, met) for each in (candidate, search.best))
    if saving(*costs).cheaper:
        candidate.fate = "is shorter, but costs more"
        return False
    return await search.safety.may_lead(candidate)


async def choose_finalist(search: Search) -> None:
    """A leader may have been lucky. On more rows, find the shortest that the test is likely to pass.

    Failing that, the finalist is the one that needs the fewest test rows.
    """
    board, original = search.scoreboard, search.candidates[0]
    leaders = _leaders(search)
    if len(leaders) < 2:
        return
    search.schedule.begin_round(search.evaluator.meter.left)
    rows = search.rows[: min(_MOST_FINAL_ROWS, search.test_rows)]
    needed: dict[Candidate, float] = {}
    with suppress(OutOfBudget):
        for leader in leaders:
            await board.measure([original, leader], rows)
            pairs = board.pairs(original, leader)
            to_settle = search.objective.rows_to_settle(pairs, _TEST_ALPHA, _margin(search))
            needed[leader] = math.inf if search.safety.objects_to(leader) else to_settle or math.inf
            if needed[leader] <= search.test_rows:
                break
    finalist = min(needed, key=needed.__getitem__, default=search.best)
    if finalist is not search.best:
        search.best.fate = f"less sure to pass the test than candidate {finalist.id}"
    search.crown(finalist)


def _leaders(search: Search) -> list[Candidate]:
    """The last few, shortest first. Each is the parent of the one that followed it."""
    leaders: list[Candidate] = []
    leader = search.best
    while leader.parents and len(leaders) < _FINALISTS:
        leaders.append(leader)
        leader = leader.parents[0]
    return leaders


def _margin(search: Search) -> float:
    return search.settings.margin / 100
