"""A user's own guard: a function of a reply that says whether the reply is acceptable."""

import inspect
from collections.abc import Sequence

from burnish.core.errors import BurnishError, InputError
from burnish.core.names import function_name
from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck
from burnish.core.rows import Row
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.outcome import Paired
from burnish.scoring.metrics.custom.arguments import binder
from burnish.scoring.metrics.custom.loading import UserFunction, describe_error
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task


def check_guard_function(function: UserFunction) -> None:
    """Refuse one that could not be called, before any model is."""
    binder(function, "guard")
    if inspect.iscoroutinefunction(function):
        raise InputError(f"The guard {function_name(function)} is async. Make it a plain function.")


class CustomGuard(Guard):
    """Holds if no more rows break it than did with the original. A reply that makes it raise breaks it."""

    def __init__(self, task: Task, scorer: Scorer, function: UserFunction) -> None:
        super().__init__(task, scorer)
        self.name = function_name(function)
        self._bind = binder(function, "guard")
        self._accepted: dict[tuple[Row, str], bool] = {}
        self._errors: list[str] = []

    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        if not pairs:
            return None
        before = sum(self._breaks(pair.row, pair.before.outputs) for pair in pairs)
        after = sum(self._breaks(pair.row, pair.after.outputs) for pair in pairs)
        if len(self._errors) == len(self._accepted):  # else a bug in it would pass every prompt
            raise BurnishError(f"The guard {self.name} raised on every reply: {self._errors[0]}. Fix it.")
        detail = f"Replies broke it on {before:,} of {len(pairs):,} rows before, and on {after:,} now."
        return self.held(detail) if after <= before else self.failed(detail)

    def _breaks(self, row: Row, outputs: Sequence[str]) -> bool:
        for output in outputs:
            if (row, output) not in self._accepted:
                self._accepted[row, output] = self._accepts(row, output)
        return not all(self._accepted[row, output] for output in outputs)

    def _accepts(self, row: Row, output: str) -> bool:
        try:
            result = self._bind(row, output)()
        except Exception as error:
            self._errors.append(describe_error(error))
            return False
        if isinstance(result, tuple) and result:  # with a reason, as a metric may give
            result = result[0]
        return bool(result)
