"""Notices when scores stop meaning anything."""

from collections import Counter
from collections.abc import Iterable

from burnish.core.errors import RunStopped
from burnish.core.events import Listener, Notice
from burnish.core.prompts import Prompts
from burnish.evaluation.outcome import Outcome

MOST_UNSCORED = 0.25
_FEWEST_TO_TELL = 4


class Watch:
    def __init__(self, original: Prompts, max_tokens: int, emit: Listener) -> None:
        self._original = original
        self._max_tokens = max_tokens
        self._emit = emit
        self._seen = 0
        self._unscored: Counter[str] = Counter()  # by cause
        self._cut_off = 0

    def see(self, outcomes: Iterable[tuple[Prompts, Outcome]]) -> None:
        """Stop when scores are missing too often, and say so when outputs are cut short."""
        for prompts, outcome in outcomes:
            self._seen += 1
            # A candidate that is too long for the target only loses its race.
            if outcome.score is None and (outcome.status != "too_long" or prompts == self._original):
                self._unscored[outcome.feedback] += 1
            if outcome.status == "truncated" and outcome.score != 1:
                self._cut_off += 1

        unscored = self._unscored.total()
        too_many = unscored >= _FEWEST_TO_TELL and unscored > MOST_UNSCORED * self._seen
        if too_many or unscored == self._seen:
            [(cause, _)] = self._unscored.most_common(1)
            raise RunStopped(
                f"{unscored} of {self._seen} answers could not be scored. The commonest cause: {cause}"
            )
        if self._cut_off > self._seen / 2 and self._max_tokens > 1:
            self._emit(Notice(f"Most replies are cut off at --max-tokens ({self._max_tokens})."))
