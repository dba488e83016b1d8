"""A grid's unit of work. It is plain data and a function's name, so any machine can run it."""

import hashlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from burnish.api.calling import as_settings, read_settings
from burnish.core import __version__
from burnish.core.errors import BurnishError, OutOfBudget
from burnish.core.events import Listener, Progress
from burnish.core.usage import Budget, Usage
from burnish.evaluation.evaluator import Evaluator
from burnish.providers.local.checkpoints import fingerprint
from burnish.run.choose import Purpose, make_plan
from burnish.run.context import open_evaluator
from burnish.run.plan import Plan
from burnish.runtime.model import Phase
from burnish.task.models_file import ROLES

Json = dict[str, Any]
Work = Callable[["Cell", Budget, Listener], Awaitable[Json]]

_HOW = ("concurrency", "cache", *as_settings(Budget()))


class Starved(BurnishError):
    """The cell's part of the budget ran out. It may finish on what other cells leave."""


class Lost(BurnishError):
    """The worker that ran the cell died."""


@dataclass(frozen=True)
class Cell:
    title: str
    work: Work
    settings: Json  # as in a task file, with the rows in it
    cost: Usage  # an estimate
    extra: Json = field(default_factory=dict)  # whatever else `work` needs

    @cached_property
    def key(self) -> str:
        """Follows what the cell does, so a wider grid finds the cells of a narrower one."""
        named = [self.settings.get(role) for role in ROLES]
        specs = [spec for each in named for spec in (each if isinstance(each, list) else [each])]
        models = [spec if isinstance(spec, str) else spec["model"] for spec in specs if spec]
        weights = [fingerprint(name.removeprefix("local:")) for name in models if name.startswith("local:")]
        return digest(self.settings | {"work": [self.work.__name__, self.extra, weights, __version__]})

    def under(self, budget: Budget) -> Json:
        # A cell that was cut short goes on from the cache, its tests too.
        return {"cache": True} | self.settings | as_settings(budget)


def digest(settings: Json) -> str:
    """Of what is asked for, and not of how it is run."""
    what = {name: value for name, value in settings.items() if name not in _HOW}
    return hashlib.sha256(json.dumps(what, sort_keys=True).encode()).hexdigest()[:32]


def plan_for(settings: Mapping[str, Any], purpose: Purpose) -> Plan:
    """Checks the settings, and calls no model."""
    return make_plan(read_settings(None, settings["data"], settings, ignore), purpose, ignore)


def ignore(event: object) -> None:
    """A listener for what is not worth telling."""


@asynccontextmanager
async def scoring(plan: Plan, emit: Listener, phase: Phase = "test") -> AsyncIterator[Evaluator]:
    """For work of a fixed size. Only the cap on spending holds it, so answers in the cache are free."""
    async with open_evaluator(plan, emit, phase, Budget()) as (context, evaluator):
        try:
            yield evaluator
        except OutOfBudget:
            raise Starved("The budget does not cover it.") from None
        finally:
            gateway = context.gateway
            emit(Progress(gateway.spend.total, gateway.answered, gateway.stored))
