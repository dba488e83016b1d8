"""Which candidates the next round of PromISe or APE builds on."""

from collections.abc import Sequence

from burnish.search.candidate import Candidate
from burnish.search.search import Search


async def select_parents(search: Search, pool: Sequence[Candidate]) -> list[Candidate]:
    """End a round, and give its candidates best first.

    The paper ranks only the round's own proposals. A user is better served if the leader is among them.
    """
    ranked = [each for each in await search.select(pool) if each.score is not None]
    proposals = [each for each in ranked if each in pool]
    if search.procedure.builds_on_leader or not proposals:
        return ranked
    return proposals
