"""PromISe: search widely, select for the target model, then refine by introspection."""

from burnish.methods.method import Method
from burnish.methods.papers.parents import select_parents
from burnish.methods.papers.presets import PROMISE_PAPER
from burnish.search.proposing.optimizer import MetaPrompt
from burnish.search.search import Search

ROUNDS = (50, 15)  # k1, k3
KEPT = 5  # k2

_REWRITE = MetaPrompt(__package__, "rewrite")
_INTROSPECT = MetaPrompt(__package__, "introspect")
_REFINE = MetaPrompt(__package__, "refine")


async def promise(search: Search) -> None:
    for count in search.rounds(ROUNDS):
        if not (ranked := search.memory.get("ranked")):
            pool = await search.propose(_REWRITE, count, search.seed)
        else:
            half = min(KEPT, (len(ranked) + 1) // 2)
            good, bad = ranked[:half], ranked[half:][-KEPT:]
            advice = ""
            if search.settings.introspect:
                advice = await search.think(_INTROSPECT, good=good, bad=bad)
            pool = await search.propose(_REFINE, count, *good, others=good[1:], advice=advice)
        search.memory["ranked"] = await select_parents(search, pool)


PROMISE = Method(promise, ROUNDS, PROMISE_PAPER)
