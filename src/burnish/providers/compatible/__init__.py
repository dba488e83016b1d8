"""Models behind an OpenAI-compatible endpoint, and which key would go to which address."""

from burnish.providers.backend import Backend
from burnish.providers.compatible.endpoint import Endpoint
from burnish.providers.compatible.routes import find_route, is_loopback
from burnish.task.model_spec import ModelSpec


def open_endpoint(spec: ModelSpec) -> Backend:
    """A backend for `spec`. It needs no key and no network until it is started."""
    return Endpoint(spec, find_route(spec))


def is_own_machine(spec: ModelSpec) -> bool:
    """Whether all the endpoint's addresses are loopback."""
    return all(is_loopback(url) for url in find_route(spec).urls)


def sends_key_elsewhere(spec: ModelSpec) -> bool:
    """Whether a variable's value would be sent, other than a provider's own key to its own address."""
    route = find_route(spec)
    return route.key_env is not None and not (route.official and route.key_env == route.provider.key_env)
