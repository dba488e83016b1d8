"""Notices when scores stop meaning anything."""

from collections import Counter
from collections.abc import Iterable

from burnish.core.errors import RunStopped
from burnish.core.events import Listener, Notice
from burnish.core.prompts import Prompts
from burnish.evaluation.outcome import Outcome

MOST_UNSCORED = 0.25
_MOST_ERRORS = 0.9  # beyond this share, the fault is in the metric or the set-up, and not in the replies
_FEWEST_TO_TELL = 4


class Watch:
    """Watches one evaluator's outcomes.

    Args:
        original: The prompts that the run began with.
        max_tokens: The target's output cap.
        emit: Told when that cap costs a prompt some score.
    """

    def __init__(self, original: Prompts, max_tokens: int, emit: Listener) -> None:
        self._original = original
        self._max_tokens = max_tokens
        self._emit = emit
        self._seen = 0
        self._unscored: Counter[str] = Counter()  # by cause
        self._seen_of_original = 0
        self._errors: Counter[str] = Counter()  # of the original, by cause
        self._cut_off = 0

    def see(self, outcomes: Iterable[tuple[Prompts, Outcome]]) -> None:
        """Stop when scores are missing too often, and say so when outputs are cut short."""
        for prompts, outcome in outcomes:
            self._seen += 1
            if outcome.score is None:
                self._unscored[outcome.feedback] += 1
            if prompts == self._original:
                self._seen_of_original += 1
                if all(score.error for score in outcome.scores):
                    self._errors[outcome.feedback] += 1
            if outcome.status == "truncated" and outcome.score != 1:
                self._cut_off += 1

        unscored = self._unscored.total()
        too_many = unscored >= _FEWEST_TO_TELL and unscored > MOST_UNSCORED * self._seen
        if too_many or unscored == self._seen:
            [(cause, _)] = self._unscored.most_common(1)
            raise RunStopped(
                f"{unscored} of {self._seen} answers could not be scored. The commonest cause: {cause}"
            )
        errors = self._errors.total()
        if errors >= _FEWEST_TO_TELL and errors >= _MOST_ERRORS * self._seen_of_original:
            [(cause, _)] = self._errors.most_common(1)
            raise RunStopped(
                f"{errors} of {self._seen_of_original} answers could not be scored. "
                f"The commonest cause: {cause}"
            )
        if self._cut_off and self._max_tokens > 1:
            some = "Most" if self._cut_off > self._seen / 2 else "Some"
            cap = f"--max-tokens ({self._max_tokens})"
            self._emit(Notice(f"{some} replies are cut off at {cap}. They are scored as they are."))
