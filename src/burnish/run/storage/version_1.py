"""What a journal or a cache of version 1 left unsaid, because it was a default then.

Its replies are stored under keys that hold the default output cap, and its settings omit the default models.
"""

import math
from typing import Any

from burnish.core.usage import Budget
from burnish.providers.backend import Backend
from burnish.providers.remote.backend import RemoteBackend
from burnish.providers.remote.routes import find_route
from burnish.task.model_spec import ModelSpec

_TARGET = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
_HELPER = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"


def default_cap(backend: Backend, spec: ModelSpec, budget: Budget) -> int:
    """The model's usual cap, or a twenty-fifth of the budget if that was lower."""
    usual = 1024
    if backend.embedded:
        usual = 256
    elif isinstance(backend, RemoteBackend) and find_route(spec).provider.hosted:
        usual = 8192
    affordable = budget.tokens or math.inf
    if budget.usd and (price := backend.price(0, 1000)):
        affordable = min(affordable, 1000 * budget.usd / price)
    return int(min(usual, max(256, affordable / 25)))


def with_default_models(settings: dict[str, Any], identities: list[str]) -> dict[str, Any]:
    """A run's settings, with each default model that it used written out.

    Args:
        settings: As the journal holds them.
        identities: Those of the models that the run began with.
    """
    targets = settings.get("model") or [{}]
    if _is_named(targets[0]):
        return settings
    named = dict(settings)
    if _was_used(_TARGET, identities):
        named["model"] = [targets[0] | {"model": _TARGET}, *targets[1:]]
    if _was_used(_HELPER, identities):
        for role in ("optimizer", "judge"):
            if not _is_named(own := settings.get(role) or {}):
                named[role] = own | {"model": _HELPER}
    return named


def _is_named(model: str | dict[str, Any]) -> bool:
    return isinstance(model, str) or bool(model.get("model"))


def _was_used(model: str, identities: list[str]) -> bool:
    return any(model.rpartition("/")[2] in identity for identity in identities)
