"""A search's candidates, with the proposals that were dropped."""

from collections.abc import Sequence

from burnish.core.prompts import Prompts
from burnish.search.candidate import Candidate
from burnish.search.proposing.vetting import REPEAT, Rejected, Vetting


class Pool:
    def __init__(self, original: Prompts, vetting: Vetting) -> None:
        self.candidates = [Candidate(0, original, 0, "the original")]
        self.round = 0  # that new candidates belong to
        self._vetting = vetting
        self._seen = {_fingerprint(original)}

    def check(self, prompts: Prompts, others: Sequence[Prompts] = ()) -> None:
        """Raise `Rejected` if these prompts are unsound, or repeat a candidate or one of the `others`."""
        self._vetting.check(prompts)
        own = _fingerprint(prompts)
        if own in self._seen or own in map(_fingerprint, others):
            raise Rejected(REPEAT)

    def add(self, prompts: Prompts, origin: str, parents: Sequence[Candidate]) -> Candidate | None:
        try:
            self.check(prompts)
        except Rejected:
            return None
        self._seen.add(_fingerprint(prompts))
        return self._enter(prompts, origin, parents)

    def drop(self, prompts: Prompts, origin: str, parents: Sequence[Candidate], why: str) -> None:
        """Record a proposal that will not be scored, so that the report can show it."""
        self._enter(prompts, origin, parents).fate = f"dropped: {why}"

    def _enter(self, prompts: Prompts, origin: str, parents: Sequence[Candidate]) -> Candidate:
        candidate = Candidate(len(self.candidates), prompts, self.round, origin, tuple(parents))
        self.candidates.append(candidate)
        return candidate


def _fingerprint(prompts: Prompts) -> str:
    """Line breaks are layout, and so make a new prompt; other spacing does not."""
    lines = "\0".join(prompts.values()).splitlines()
    return "\n".join(" ".join(line.split()) for line in lines)
