"""SPO: rewrites meet the incumbent in a judged bracket, and the judge's reasons guide the next rewrites."""

from burnish.methods.method import Method
from burnish.methods.papers.presets import ENTROPY_PAPER
from burnish.search.bracket import match_size, play
from burnish.search.proposing.optimizer import MetaPrompt
from burnish.search.search import Search

ROUNDS = (3,) * 6
EXAMPLES = 3

_SPO = MetaPrompt(__package__, "spo")


async def spo(search: Search) -> None:
    search.schedule.match_pairings = match_size(search)
    for count in search.rounds(ROUNDS):
        reasons, points = search.memory.get("feedback", ([], []))
        examples = search.examples(search.best, EXAMPLES)
        pool = await search.propose(
            _SPO, count, search.best, reasons=reasons, points=points, examples=examples
        )
        batches = search.evaluator.scorer.match_batches
        seeds = await search.rank(pool, most_rows=batches and batches * search.schedule.first_batch)
        safe = [each for each in seeds if each is search.best or not search.safety.objects_to(each)]
        played = await play(search, safe[: count + 1])
        search.memory["feedback"] = played.reasons or reasons, played.points or points
        search.remark("\n".join([*played.reasons, *played.points]))
        search.crown(played.winner)


SPO = Method(spo, ROUNDS, ENTROPY_PAPER, plays_matches=True)
SPO_ENTROPY = Method(spo, ROUNDS, ENTROPY_PAPER, shaping="always", plays_matches=True)
