"""What is known about each provider before the first call. The rest is learnt from refusals."""

from dataclasses import dataclass, field
from typing import Literal

REASONERS = (
    r"gpt-(5\.[5-9]|[6-9]|oss)|\bo\d\b|claude-[a-z]+-[5-9]|gemini-(2\.5|[3-9])|deepseek-(r|v[4-9])"
    r"|grok-[4-9](?!.*non-reasoning)|qwen3|qwq|smollm3|thinking"
)


@dataclass(frozen=True, slots=True)
class Provider:
    """One row of the catalog.

    Attributes:
        id: The prefix of its models' names.
        root: Its address, as its SDK takes it.
        path: What follows `root` in the address of its OpenAI-compatible API.
        root_envs: The variables that replace `root`.
        other_hosts: A regex for further hosts of its own, such as regional ones.
        key_envs: The variables that may hold its key. The first that is set is used.
        needs_key: False where calls may go without one, or with a cloud's own credentials.
        header_envs: For each header, the variable that its SDK fills it from.
        headers_env: The variable from which its SDK reads further headers, one a line.
        price_list: Its id in genai-prices.
        free: Whether it runs on the user's own machine.
        native: The backend for its own API, by a regex for the model's name.
        reasoners: A regex for the models that reason unless they are told not to.
        fixed_sampling: A regex for the models that accept `temperature` and `top_p`, and ignore them.
        cache_marks: Whose form of mark ends the text to cache, by a regex for the model's name.
        cached_share: The most that a cached token costs, as a share of the price of input.
        has_flex: Whether it has a flex tier at half price.
        honours_n: Whether one call can give several samples.
        cap_name: A wrong `max_completion_tokens` can be ignored in silence, so the default is the other.
        caps_reasoning: Whether the output cap also bounds the reasoning.
        rate_counts_cap: Whether its limit on tokens a minute counts a call's whole cap.
        logprobs: Whether that field is a flag beside `top_logprobs`, the count itself, or unknown.
        top_tokens: The most first tokens that it reports.
        schemas: How its OpenAI-compatible API takes a response schema.
        may_cut: Whether it may shorten a prompt without saying so.
    """

    id: str = ""
    root: str = ""
    path: str = ""
    root_envs: tuple[str, ...] = ()
    other_hosts: str | None = None
    key_envs: tuple[str, ...] = ()
    needs_key: bool = True
    header_envs: dict[str, str] = field(default_factory=dict)
    headers_env: str | None = None
    price_list: str | None = None
    free: bool = False
    native: dict[str, str] = field(default_factory=dict)
    reasoners: str = REASONERS
    fixed_sampling: str | None = None
    cache_marks: dict[str, Literal["openai", "anthropic"]] = field(default_factory=dict)
    cached_share: float = 1.0
    has_flex: bool = False
    honours_n: bool = True
    cap_name: str = "max_tokens"
    caps_reasoning: bool = True
    rate_counts_cap: bool = False
    logprobs: Literal["flag", "count", "none"] = "flag"
    top_tokens: int = 20
    schemas: Literal["json_schema", "json_object", "ignored"] = "json_schema"
    may_cut: bool = False

    @property
    def url(self) -> str:
        return self.root + self.path

    @property
    def hosted(self) -> bool:
        return bool(self.id) and not self.free


_ANY = ""
_GPT_FROM_5_6 = r"gpt-(5\.[6-9]|[6-9])"
_GEMINI_FROM_3_6 = r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9])"
_RESPONSES = "burnish.providers.native.openai_responses:ResponsesBackend"
_MESSAGES = "burnish.providers.native.anthropic_messages:MessagesBackend"
_GEMINI = "burnish.providers.native.gemini:GeminiBackend"

ANY_SERVER = Provider(may_cut=True)
_PROVIDERS = (
    Provider(
        "openai",
        "https://api.openai.com/v1",
        root_envs=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        other_hosts=r"[a-z]+\.api\.openai\.com",
        key_envs=("OPENAI_API_KEY",),
        header_envs={"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"},
        headers_env="OPENAI_CUSTOM_HEADERS",
        price_list="openai",
        native={_ANY: _RESPONSES},
        cache_marks={_GPT_FROM_5_6: "openai"},
        cached_share=0.5,
        has_flex=True,
        cap_name="max_completion_tokens",
    ),
    # A deployment's name does not say which model it serves. So there is no price list, and the cache
    # marks are tried on every model.
    Provider(
        "azure",
        key_envs=("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        native={_ANY: _RESPONSES},
        cache_marks={_ANY: "openai"},
        cached_share=0.5,
        has_flex=True,
        cap_name="max_completion_tokens",
        rate_counts_cap=True,
    ),
    Provider(
        "anthropic",
        "https://api.anthropic.com",
        "/v1",
        root_envs=("ANTHROPIC_BASE_URL",),
        key_envs=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        headers_env="ANTHROPIC_CUSTOM_HEADERS",
        price_list="anthropic",
        native={_ANY: _MESSAGES},
        cached_share=0.1,
        honours_n=False,
        logprobs="none",
        schemas="ignored",
    ),
    Provider(
        "gemini",
        "https://generativelanguage.googleapis.com",
        "/v1beta/openai",
        root_envs=("GOOGLE_GEMINI_BASE_URL",),
        key_envs=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        price_list="google",
        native={_ANY: _GEMINI},
        cached_share=0.1,
        fixed_sampling=_GEMINI_FROM_3_6,
        has_flex=True,
    ),
    # The SDKs work out the addresses of these two from the region.
    Provider(
        "bedrock",
        key_envs=("AWS_BEARER_TOKEN_BEDROCK",),
        needs_key=False,
        price_list="aws",
        native={"anthropic": _MESSAGES, "openai": _RESPONSES},
    ),
    Provider(
        "vertex",
        needs_key=False,
        price_list="google",
        native={"claude": _MESSAGES, "gemini": _GEMINI},
        fixed_sampling=_GEMINI_FROM_3_6,
    ),
    Provider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        key_envs=("OPENROUTER_API_KEY",),
        price_list="openrouter",
        fixed_sampling=rf"{_GEMINI_FROM_3_6}|claude-[a-z]+-(4\.[7-9]|[5-9])",
        cache_marks={"^anthropic/": "anthropic"},
        honours_n=False,
        may_cut=True,
    ),
    Provider(
        "groq",
        "https://api.groq.com",
        "/openai/v1",
        root_envs=("GROQ_BASE_URL",),
        key_envs=("GROQ_API_KEY",),
        price_list="groq",
        honours_n=False,
        logprobs="none",
    ),
    Provider(
        "deepseek",
        "https://api.deepseek.com/v1",
        key_envs=("DEEPSEEK_API_KEY",),
        price_list="deepseek",
        reasoners=r"^(?!deepseek-chat)",
        honours_n=False,
        schemas="json_object",
    ),
    Provider(
        "together",
        "https://api.together.xyz/v1",
        root_envs=("TOGETHER_BASE_URL",),
        other_hosts=r"api\.together\.ai",
        key_envs=("TOGETHER_API_KEY",),
        price_list="together",
        logprobs="count",
    ),
    Provider(
        "xai",
        "https://api.x.ai/v1",
        key_envs=("XAI_API_KEY",),
        price_list="x-ai",
        caps_reasoning=False,
        top_tokens=8,
    ),
    Provider(
        "ollama",
        "http://localhost:11434",
        "/v1",
        root_envs=("OLLAMA_HOST",),
        key_envs=("OLLAMA_API_KEY",),
        needs_key=False,
        free=True,
        native={_ANY: "burnish.providers.native.ollama:OllamaBackend"},
        honours_n=False,
        may_cut=True,
    ),
    Provider(
        "lmstudio",
        "http://localhost:1234/v1",
        free=True,
        honours_n=False,
        may_cut=True,
    ),
)
PROVIDERS = {provider.id: provider for provider in _PROVIDERS}
