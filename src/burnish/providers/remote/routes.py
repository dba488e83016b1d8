"""Reads a model's name into where its calls go, and which key goes with them."""

import os
import re
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from burnish.core.errors import InputError, did_you_mean
from burnish.providers.remote.catalog import ANY_SERVER, PROVIDERS, Provider
from burnish.task.model_spec import HEADER_VARIABLE, ModelSpec

_FAMILIES = {
    r"gpt-|o\d|chatgpt": "openai",
    "claude": "anthropic",
    "gemini": "gemini",
    "deepseek-(chat|reasoner|v)": "deepseek",
    "grok": "xai",
}
_OTHER_NAMES = {"google": "gemini", "claude": "anthropic", "hf": "local", "huggingface": "local"}
_SERVER_FORM = "NAME@http://HOST:PORT/v1"
_OLLAMA_PORT = 11434


@dataclass(frozen=True, slots=True)
class Route:
    """Where a model's calls go."""

    provider: Provider
    model: str  # the name that the server knows
    urls: tuple[str, ...]  # of its OpenAI-compatible API; none where an SDK works the address out
    key_env: str | None
    official: bool  # whether the address is the provider's own, or the one that its SDK's variable gives

    def matches(self, pattern: str | None) -> bool:
        """Whether the model's name is among those that a regex of the catalog stands for."""
        return pattern is not None and bool(re.search(pattern, self.model, re.IGNORECASE))

    @property
    def cache_marks(self) -> str | None:
        """Whose form of mark ends the text that this model is to cache, if it takes one."""
        for pattern, form in self.provider.cache_marks.items():
            if self.matches(pattern):
                return form
        return None

    @property
    def roots(self) -> tuple[str, ...]:
        """The addresses as the provider's SDK takes them."""
        return tuple(url.removesuffix(self.provider.path) for url in self.urls)

    @property
    def in_ollama_cloud(self) -> bool:
        """Such a model runs on Ollama's servers, though its address is this machine."""
        return self.provider.id == "ollama" and self.matches("[-:]cloud$")

    @property
    def free(self) -> bool:
        return self.provider.free and not self.in_ollama_cloud


def find_route(spec: ModelSpec) -> Route:
    name, *address = re.split(r"@(?=https?://)", spec.model.strip(), maxsplit=1, flags=re.IGNORECASE)
    if re.search(r"://|@.*(:\d|/v1|@)|@localhost", name):  # not quoted back, since it may hold a password
        raise InputError(f"A model on your own server is written {_SERVER_FORM}.")
    urls = tuple(dict.fromkeys(_base_url(url) for url in (*address, *spec.urls)))
    provider, model = ANY_SERVER, name
    prefix, colon, rest = name.partition(":")
    if colon and prefix.lower() in PROVIDERS:
        provider, model = PROVIDERS[prefix.lower()], rest.strip()
    if not model:
        raise InputError(f"The model has no name. Write PROVIDER:NAME or {_SERVER_FORM}.")
    if spec.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z\d_]*|\w{1,24}", spec.api_key_env):
        raise InputError("api_key_env takes the name of an environment variable, such as MY_KEY, not a key.")

    if not urls:
        if provider is ANY_SERVER:
            raise InputError(_no_provider(name))
        urls = _usual_urls(provider)
    elif (owner := _owner(urls)) and provider in (owner, ANY_SERVER):
        provider = owner
    else:
        return Route(provider, model, urls, spec.api_key_env, official=False)
    return Route(provider, model, urls, spec.api_key_env or _key_env(provider), official=True)


def variables_sent(spec: ModelSpec) -> set[str]:
    """The environment variables whose values would be sent, other than a provider's own key to itself."""
    route = find_route(spec)
    variables = {name for value in spec.headers.values() for name in HEADER_VARIABLE.findall(value)}
    if route.key_env and not (route.official and route.key_env in route.provider.key_envs):
        variables.add(route.key_env)
    return variables


def is_own_machine(spec: ModelSpec) -> bool:
    """Whether the model runs on this machine, behind loopback addresses."""
    route = find_route(spec)
    return bool(route.urls) and all(map(is_loopback, route.urls)) and not route.in_ollama_cloud


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0, and users paste it


def _owner(urls: tuple[str, ...]) -> Provider | None:
    """The hosted provider whose own address this is."""
    for provider in PROVIDERS.values():
        if provider.hosted and urls == (provider.url,):
            return provider
        if provider.other_hosts and re.fullmatch(f"https://{provider.other_hosts}/v1", " ".join(urls)):
            return provider
    return None


def _usual_urls(provider: Provider) -> tuple[str, ...]:
    """Where the provider's own SDK would send a call."""
    if provider.id == "azure":
        return (_azure_url(),)
    for variable in provider.root_envs:
        if root := os.environ.get(variable, "").strip():
            if provider.id == "ollama":
                root = _ollama_root(root)
            try:
                return (_base_url(root).removesuffix(provider.path) + provider.path,)
            except InputError as error:
                raise InputError(f"{variable}: {error}") from None
    return (provider.url,) if provider.url else ()


def _key_env(provider: Provider) -> str | None:
    """The first of its variables that is set; or else the one to ask the user for."""
    for variable in provider.key_envs:
        if os.environ.get(variable, "").strip():
            return variable
    if provider.needs_key and provider.key_envs:
        return min(provider.key_envs, key=lambda variable: not variable.startswith(provider.id.upper()))
    return None


def _ollama_root(host: str) -> str:
    """OLLAMA_HOST may leave out the scheme, the host or the port."""
    if "://" in host:
        return host
    host, slash, path = host.partition("/")
    if host.startswith(":"):
        host = f"localhost{host}"
    if not re.search(r":\d+$", host):
        host = f"{host}:{_OLLAMA_PORT}"
    return f"http://{host}{slash}{path}"


def _base_url(url: str) -> str:
    """A checked address. Errors do not quote it, since it may hold a password."""
    if re.search(r"[@?#]", url):
        raise InputError(
            "A server's address cannot hold credentials or a query. "
            "Put the key in an environment variable, and name that variable in api_key_env."
        )
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\x00-\x20\\]", url.strip()):
        raise InputError("A server's address is not valid. Write it as http://HOST:PORT/v1.")
    path = re.sub(r"(/chat)?/completions$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def _azure_url() -> str:
    if not (endpoint := os.environ.get("AZURE_OPENAI_ENDPOINT", "").strip()):
        raise InputError("Set AZURE_OPENAI_ENDPOINT to your resource, as https://RESOURCE.openai.azure.com.")
    # The portal also shows addresses that go on to a deployment and an api-version.
    return _base_url(re.sub(r"(?<!/)/openai(/.*)?$", "", endpoint)) + "/openai/v1"


def _no_provider(name: str) -> str:
    prefix, colon, rest = name.partition(":")
    if colon and not re.match(r"\d|latest$", rest):  # else a tag, as in llama3:8b
        meant = _OTHER_NAMES.get(prefix.lower(), prefix)
        hint = did_you_mean(meant, [*PROVIDERS, "local"])
        return f"Unknown provider {prefix!r}. {hint} For any other server, write {_SERVER_FORM}."
    owner, _, rest = name.partition("/")
    if owner in PROVIDERS and rest:
        guess = f"{owner}:{rest}"
    elif colon:
        guess = f"ollama:{name}"
    else:
        families = [id for pattern, id in _FAMILIES.items() if re.match(pattern, name.lower())]
        otherwise = "local" if rest else "ollama"
        guess = f"{families[0] if families else otherwise}:{name}"
    return (
        f"The model {name!r} names no provider. Did you mean {guess!r}? For a server, write {_SERVER_FORM}."
    )
