"""How long each role's replies have been. Only finished batches count, so a replay learns the same."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from burnish.core.errors import RunStopped
from burnish.runtime.store import StoredReply


class Asker(NamedTuple):
    """A model in a role, with its output cap."""

    role: str
    model: str
    max_tokens: int


@dataclass
class _Tally:
    replies: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0  # those that the reply's text does not account for
    cut_before_answer: int = 0


class ReplyLengths:
    def __init__(self) -> None:
        self._tallies: dict[tuple[str, str], _Tally] = defaultdict(_Tally)  # by role and model

    def note(self, replies: Iterable[tuple[Asker | None, StoredReply]]) -> None:
        """Take in one batch.

        Raises:
            RunStopped: A role's cap ended most of its first replies before they held any answer.
        """
        newcomers: set[Asker] = set()
        known = set(self._tallies)
        for asker, (reply, usage) in replies:
            if asker is None or not reply.answered:
                continue
            key = asker.role, asker.model
            if key not in known:
                newcomers.add(asker)
            tally = self._tallies[key]
            tally.replies += 1
            tally.output_tokens += usage.output_tokens
            # Three characters a token is few, so plain text is not taken for reasoning.
            tally.reasoning_tokens += max(0, usage.output_tokens - len(reply.text.encode()) // 3 - 1)
            tally.cut_before_answer += reply.cut_before_answer
        for asker in sorted(newcomers):
            self._check_room(asker)

    def reply_tokens(self, role: str, model: str) -> int | None:
        """The mean length of this role's replies, reasoning included. None before the first."""
        tally = self._tallies.get((role, model))
        return round(tally.output_tokens / tally.replies) if tally else None

    def reasoning_tokens(self, model: str) -> int | None:
        """How long the model has reasoned for a reply, in any role. None before its first."""
        tallies = [tally for (_, name), tally in self._tallies.items() if name == model]
        if not tallies:
            return None
        return round(sum(each.reasoning_tokens for each in tallies) / sum(each.replies for each in tallies))

    def _check_room(self, asker: Asker) -> None:
        tally = self._tallies[asker.role, asker.model]
        if 2 * tally.cut_before_answer <= tally.replies:
            return
        setting = f"The {asker.role}'s max_tokens"
        lessen = f"the {asker.role}'s `reasoning`"
        if asker.role == "target":
            setting, lessen = "--max-tokens", "--reasoning"
        raise RunStopped(
            f"{setting} ({asker.max_tokens:,}) leaves {asker.model} no room to answer: "
            f"{tally.cut_before_answer} of {tally.replies} replies were cut off before any text, as happens "
            f"when a model reasons first. Start again with a higher cap or none, or lower {lessen}."
        )
