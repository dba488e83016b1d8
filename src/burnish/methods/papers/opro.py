"""OPRO: the optimizer sees the best prompts so far with their scores, and proposes better ones."""

from burnish.methods.method import Method
from burnish.methods.papers.presets import ENTROPY_PAPER
from burnish.search.candidate import Candidate
from burnish.search.proposing.optimizer import Example, MetaPrompt
from burnish.search.search import Search

ROUNDS = (3,) * 6
HISTORY = 5
EXEMPLARS = 3

_OPRO = MetaPrompt(__package__, "opro")


async def opro(search: Search) -> None:
    # A turn of a conversation is its own only row, so there is nothing more to show.
    exemplars = min(EXEMPLARS, len(search.rows)) if search.task.earlier_turns is None else 0
    for count in search.rounds(ROUNDS):
        history = [(each, _told_score(search, each)) for each in search.candidates if each.score is not None]
        history.sort(key=lambda pair: (pair[1], pair[0].id), reverse=True)
        rows = search.random.sample(search.rows, exemplars)
        pool = await search.propose(
            _OPRO,
            count,
            search.best,
            nonce=True,
            history=history[:HISTORY],
            examples=list(map(Example, rows)),
        )
        await search.select(pool)


def _told_score(search: Search, candidate: Candidate) -> float:
    """In the paper (C.3), a shaped score only selects, so the optimizer is told the raw one."""
    if search.procedure.press_preference:
        return search.scoreboard.mean_value(candidate)
    return candidate.score or 0.0


OPRO = Method(opro, ROUNDS, ENTROPY_PAPER)
OPRO_ENTROPY = Method(opro, ROUNDS, ENTROPY_PAPER, shaping="always")
