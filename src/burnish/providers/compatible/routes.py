"""Reads a model's name into where its calls go, and which key goes with them."""

import os
import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from burnish.core.errors import InputError, did_you_mean
from burnish.task.model_spec import ModelSpec


@dataclass(frozen=True, slots=True)
class Provider:
    """What is known before the first call. The rest is learnt from refusals."""

    id: str = ""
    url: str = ""
    key_env: str | None = None
    price_list: str | None = None  # its id in genai-prices
    free: bool = False
    honours_n: bool = True
    cap_name: str = "max_tokens"  # a wrong `max_completion_tokens` can be ignored in silence; this cannot
    logprobs: Literal["flag", "count", "none"] = "flag"
    may_cut: bool = False  # whether it may shorten a prompt without saying so

    @property
    def hosted(self) -> bool:
        return self.key_env is not None


ANY_SERVER = Provider(may_cut=True)
_GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/openai"
PROVIDERS = {
    provider.id: provider
    for provider in (
        Provider(
            "openai",
            "https://api.openai.com/v1",
            "OPENAI_API_KEY",
            "openai",
            cap_name="max_completion_tokens",
        ),
        # No price list: a deployment's name does not say which model it serves.
        Provider("azure", "", "AZURE_OPENAI_API_KEY", cap_name="max_completion_tokens"),
        Provider(
            "anthropic",
            "https://api.anthropic.com/v1",
            "ANTHROPIC_API_KEY",
            "anthropic",
            honours_n=False,
            logprobs="none",
        ),
        Provider("gemini", _GEMINI_URL, "GEMINI_API_KEY", "google"),
        Provider(
            "openrouter",
            "https://openrouter.ai/api/v1",
            "OPENROUTER_API_KEY",
            "openrouter",
            honours_n=False,
            may_cut=True,
        ),
        Provider(
            "groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "groq", honours_n=False, logprobs="none"
        ),
        Provider("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek", honours_n=False),
        Provider("together", "https://api.together.xyz/v1", "TOGETHER_API_KEY", "together", logprobs="count"),
        Provider("xai", "https://api.x.ai/v1", "XAI_API_KEY", "x-ai"),
        Provider("ollama", "http://localhost:11434/v1", free=True, honours_n=False, may_cut=True),
        Provider("lmstudio", "http://localhost:1234/v1", free=True, honours_n=False, may_cut=True),
    )
}
_FAMILIES = {
    r"gpt-|o\d|chatgpt": "openai",
    "claude": "anthropic",
    "gemini": "gemini",
    "deepseek-(chat|reasoner|v)": "deepseek",
    "grok": "xai",
}
_OTHER_NAMES = {"google": "gemini", "claude": "anthropic", "hf": "local", "huggingface": "local"}
_SERVER_FORM = "NAME@http://HOST:PORT/v1"


@dataclass(frozen=True, slots=True)
class Route:
    provider: Provider
    model: str  # the name that the server knows
    urls: tuple[str, ...]
    key_env: str | None
    official: bool  # whether `urls` is the provider's own address


def find_route(spec: ModelSpec) -> Route:
    name, *address = re.split(r"@(?=https?://)", spec.model.strip(), maxsplit=1, flags=re.IGNORECASE)
    if re.search(r"://|@.*(:\d|/v1|@)|@localhost", name):  # not quoted back, since it may hold a password
        raise InputError(f"A model on your own server is written {_SERVER_FORM}.")
    urls = tuple(dict.fromkeys(_base_url(url) for url in (*address, *spec.urls)))
    prefix, colon, rest = name.partition(":")
    provider = PROVIDERS.get(prefix.lower(), ANY_SERVER) if colon else ANY_SERVER
    model = name if provider is ANY_SERVER else rest.strip()
    if not model:
        raise InputError(f"The model has no name. Write PROVIDER:NAME or {_SERVER_FORM}.")
    if spec.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z\d_]*|\w{1,24}", spec.api_key_env):
        raise InputError("api_key_env takes the name of an environment variable, such as MY_KEY, not a key.")
    for known in PROVIDERS.values():
        if known.hosted and urls == (known.url,) and provider in (known, ANY_SERVER):
            provider, urls = known, ()  # it is named by its own address
    if urls:
        return Route(provider, model, urls, spec.api_key_env, official=False)
    if provider is ANY_SERVER:
        raise InputError(_no_provider(name))
    url = provider.url or _azure_url()
    return Route(provider, model, (url,), spec.api_key_env or provider.key_env, official=True)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0, and users paste it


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
    else:
        family = (id for pattern, id in _FAMILIES.items() if re.match(pattern, name.lower()))
        guess = f"{'ollama' if colon else next(family, 'local' if rest else 'ollama')}:{name}"
    return (
        f"The model {name!r} names no provider. Did you mean {guess!r}? For a server, write {_SERVER_FORM}."
    )
