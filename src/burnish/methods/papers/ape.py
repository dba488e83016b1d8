"""APE: enumerate candidates, keep the best, and paraphrase those."""

from burnish.methods.method import Method
from burnish.methods.papers.parents import select_parents
from burnish.methods.papers.presets import PROMISE_PAPER
from burnish.search.proposing.optimizer import Example, MetaPrompt
from burnish.search.search import Search

ROUNDS = (50, 15)
KEPT = 5
DEMONSTRATIONS = 5
SUBSAMPLES = 5

_PARAPHRASE = MetaPrompt(__package__, "paraphrase")
_INDUCE = MetaPrompt(__package__, "induce")


async def ape(search: Search) -> None:
    for count in search.rounds(ROUNDS):
        pool = []
        if kept := search.memory.get("kept"):
            for parent, share in zip(kept, _shares(count, len(kept)), strict=False):
                pool += await search.propose(_PARAPHRASE, share, parent)
        elif search.task.show(search.seed.prompts):
            pool = await search.propose(_PARAPHRASE, count, search.seed)
        else:
            for share in _shares(count, SUBSAMPLES):
                rows = search.random.sample(search.rows, min(DEMONSTRATIONS, len(search.rows)))
                pool += await search.propose(_INDUCE, share, search.seed, examples=list(map(Example, rows)))
        search.memory["kept"] = (await select_parents(search, pool))[:KEPT]


def _shares(count: int, among: int) -> list[int]:
    """`count` divided as evenly as it can be, with no share of 0."""
    return [len(range(start, count, among)) for start in range(min(count, among))]


APE = Method(ape, ROUNDS, PROMISE_PAPER)
