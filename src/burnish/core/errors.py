"""The errors that a user can meet. Each message is one line: the cause, then the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 100


class BurnishError(Exception):
    """A run failed or stopped early. The command line exits with 1."""


class InputError(BurnishError, ValueError):
    """Bad usage or input, found before it cost a model call. The command line exits with 2."""


class RunStopped(BurnishError):
    """The run cannot go on now, but all its replies are saved and it can be resumed."""


class OutOfBudget(BurnishError):
    """The next step does not fit in the budget. This ends a search; it does not fail the run."""


def listed(names: Iterable[object]) -> str:
    """The names in quotes."""
    return _joined([repr(name) for name in names])


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or lists them when none is close."""
    by_folded = {item.casefold(): item for item in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from: {_joined(list(by_folded.values()))}."


def _joined(names: list[str]) -> str:
    shown = ", ".join(f"{name:.100}" for name in names[:_MOST_LISTED])
    return shown if len(names) <= _MOST_LISTED else f"{shown}, and {len(names) - _MOST_LISTED:,} more"
