"""Says, after the first few replies, if many of them hold no answer that the metric can read."""

from collections.abc import Sequence

from burnish.core.events import Listener, Notice
from burnish.core.rows import Row
from burnish.evaluation.outcome import Outcome

_SAMPLE = 12  # replies
_FEWEST = 3
_SHARE = 0.25
_SHOWN = 200  # characters of a reply


class UnreadableReplies:
    """Watches a fixed set of rows, so that what it says does not depend on which reply came first."""

    def __init__(self, emit: Listener) -> None:
        self._emit = emit
        self._sample: dict[Row, Outcome | None] = {}
        self._told = False

    def expect(self, rows: Sequence[Row]) -> None:
        """Note the rows that the original prompt is about to meet."""
        for row in rows[: _SAMPLE - len(self._sample)]:
            self._sample.setdefault(row, None)

    def see(self, row: Row, outcome: Outcome) -> None:
        """Note the original's outcome on a row, as soon as it is in."""
        if self._told or row not in self._sample:
            return
        self._sample[row] = outcome
        if None in self._sample.values():
            return
        unread = [(row, each.outputs[0]) for row, each in self._sample.items() if each and _is_unread(each)]
        if len(unread) >= max(_FEWEST, _SHARE * len(self._sample)):
            self._told = True
            row, reply = unread[0]
            if len(reply) > _SHOWN:
                reply = f"{reply[: _SHOWN // 2]} [...] {reply[-_SHOWN // 2 :]}"
            self._emit(Notice(_advice(len(unread), len(self._sample), row, reply)))


def _advice(unread: int, seen: int, row: Row, reply: str) -> str:
    return (
        f"{unread} of the first {seen} replies hold no answer that the metric can read, and score 0. "
        f"Row {row.number}: {reply!r}. If that does give an answer, stop now, and have the prompt ask for "
        "a form such as `Answer: ...`, or choose another --metric."
    )


def _is_unread(outcome: Outcome) -> bool:
    """A reply that was refused or cut off has another cause, which is told apart."""
    return bool(outcome.outputs) and outcome.status == "ok" and outcome.score == 0 and outcome.answer is None
