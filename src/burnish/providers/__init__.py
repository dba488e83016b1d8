"""One request, one attempt, for each way to reach a model."""

from collections.abc import Callable
from pkgutil import resolve_name

from burnish.core.errors import InputError
from burnish.core.events import Listener
from burnish.core.registry import Registry
from burnish.providers.backend import Backend
from burnish.providers.compatible.endpoint import Endpoint
from burnish.providers.remote.routes import Route, find_route
from burnish.task.model_spec import ModelSpec

# By the prefix of a model's name. Any other name is that of a model behind an address.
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


def open_endpoint(spec: ModelSpec) -> Backend:
    """The backend for a model behind an address: its provider's own API, or else Chat Completions."""
    route = find_route(spec)
    native = _native_backend(route)
    if native and (spec.api == "native" or not route.urls or _prefers_native(spec, route)):
        backend: Backend = resolve_name(native)(spec, route)
        return backend
    if spec.api == "native" or not route.urls:
        raise InputError(
            f"burnish has no native API for {spec.model}. Name one address that serves Chat Completions."
        )
    return Endpoint(spec, route)


def _native_backend(route: Route) -> str | None:
    """An SDK calls one address. A cloud's SDK is never given the user's, since it would send credentials."""
    if len(route.urls) > 1 or not (route.official or route.provider.root):
        return None
    for pattern, backend in route.provider.native.items():
        if route.matches(pattern):
            return backend
    return None


def _prefers_native(spec: ModelSpec, route: Route) -> bool:
    """Unless `api` says otherwise, `extra` and `openai:NAME@ADDRESS` mean Chat Completions."""
    if spec.api or spec.extra or route.provider.id == "azure":
        return False
    return route.official or route.provider.id != "openai"


def is_endpoint(spec: ModelSpec) -> bool:
    prefix, colon, _ = spec.model.partition(":")
    return not (colon and prefix in BACKENDS)
