"""One request, one attempt, for each way to reach a model."""

from collections.abc import Callable

from burnish.core.events import Listener
from burnish.core.registry import Registry
from burnish.providers.backend import Backend
from burnish.providers.compatible import open_endpoint
from burnish.task.model_spec import ModelSpec

# By the prefix of a model's name. Any other name is that of an OpenAI-compatible endpoint.
BACKENDS: Registry[Callable[[ModelSpec, Listener], Backend]] = Registry(
    "provider",
    {
        "local": "burnish.providers.local.kept:open_engine",
    },
)


def open_backend(spec: ModelSpec, emit: Listener) -> Backend:
    """The backend for a model. It needs no key and no network until it is started."""
    if is_endpoint(spec):
        return open_endpoint(spec)
    return BACKENDS[spec.model.partition(":")[0]](spec, emit)


def is_endpoint(spec: ModelSpec) -> bool:
    prefix, colon, _ = spec.model.partition(":")
    return not (colon and prefix in BACKENDS)
