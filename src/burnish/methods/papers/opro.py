"""OPRO: the optimizer sees the best prompts so far with their scores, and proposes better ones."""

from burnish.methods.method import Method
from burnish.methods.papers.presets import ENTROPY_PAPER
from burnish.search.proposing.optimizer import Example, MetaPrompt
from burnish.search.search import Search

ROUNDS = (3,) * 6
HISTORY = 5
EXEMPLARS = 3

_OPRO = MetaPrompt(__package__, "opro")


async def opro(search: Search) -> None:
    for count in search.rounds(ROUNDS):
        history = [
            (each, search.scoreboard.mean_value(each)) for each in search.candidates if each.score is not None
        ]
        history.sort(key=lambda pair: (pair[1], pair[0].id), reverse=True)
        rows = search.random.sample(search.rows, min(EXEMPLARS, len(search.rows)))
        pool = await search.propose(
            _OPRO,
            count,
            search.best,
            nonce=True,
            history=history[:HISTORY],
            examples=list(map(Example, rows)),
        )
        await search.select(pool)


OPRO = Method(opro, ROUNDS, ENTROPY_PAPER)
OPRO_ENTROPY = Method(opro, ROUNDS, ENTROPY_PAPER, shaping="always")
