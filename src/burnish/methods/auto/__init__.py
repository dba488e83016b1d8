"""The default method: read the labelled rows, then mend the errors that are left, a few edits at a time.

Scoring a prompt costs a call for every row, and reading a row costs a few tokens. So `auto` reads much,
and runs few candidates.
"""

from burnish.core.events import Notice
from burnish.methods.auto.editor import MOST_READING
from burnish.methods.auto.examples import FIRST_TOKENS
from burnish.methods.auto.learner import MOST_ROWS_WEIGHED, Learner
from burnish.methods.auto.sizes import row_tokens
from burnish.methods.method import Method, Reading
from burnish.search.search import Search
from burnish.task.task import Task

MOST_ROUNDS = 8  # on noisy replies some edit always seems to help, so a search would never end
_WORDING_TOKENS = 200  # that edits typically add
# For the estimate: the candidates of the opening, of every round that may follow, and of the last check.
ROUNDS = (3, *[2] * (MOST_ROUNDS - 1), 4)


async def auto(search: Search) -> None:
    learner: Learner = search.memory.setdefault("learner", Learner(search))
    chosen_rounds = search.settings.rounds
    last_round = search.pool.round + (chosen_rounds or MOST_ROUNDS)

    if not search.pool.round:
        # With shaping there is variety to gain, however well the original scores.
        # People's comments may tell of faults that the score is blind to.
        has_more_to_gain = search.objective.preference or any(row.comment for row in search.rows)
        if not await learner.find_errors(wanted=1) and not has_more_to_gain:
            _stop(search, "The original gets every search row right that it has met")
            return
        await learner.open()

    stale = 0
    while search.pool.round < last_round and learner.can_afford_a_round():
        if not await learner.find_errors():
            _stop(search, "The best prompt gets every search row right that it has met")
            break
        stale = 0 if await learner.improve() else stale + 1
        if stale >= learner.patience and not chosen_rounds:
            _stop(search, f"{stale} rounds found nothing better")
            break
    if search.pool.round < last_round or not chosen_rounds:
        await learner.check_leader()


def _stop(search: Search, why: str) -> None:
    search.evaluator.emit(Notice(f"{why}, so the search stops early."))


def _expected_reading(task: Task) -> Reading:
    """It assumes that examples are kept, since a bill should not be a surprise."""
    labelled = sum(row_tokens(row) for row in task.rows[:MOST_ROWS_WEIGHED] if row.target)
    examples = 0 if task.settings.no_examples else min(FIRST_TOKENS, labelled // 4)
    return Reading(min(labelled, MOST_READING), examples + _WORDING_TOKENS)


AUTO = Method(
    auto, ROUNDS, shaping="when judged", shares_a_prompt=True, race_rows=25, reading=_expected_reading
)
