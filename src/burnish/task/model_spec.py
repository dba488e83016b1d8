"""How a user describes a model: its name, where it is served, its limits and its decoding settings."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_validator,
    model_validator,
)

DECODING = ("temperature", "top_p", "max_tokens", "reasoning")
HEADER_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_HEADER = re.compile(r"auth|key|token|secret|password|cookie", re.IGNORECASE)

Count = Annotated[int, Field(gt=0, le=10**12)]  # any sum of these fits in the journal

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def _off_is_none(value: object) -> object:
    if isinstance(value, str):
        value = value.strip().lower()
    return "none" if value is False or value in ("off", "false") else value


Reasoning = Annotated[Effort | None, BeforeValidator(_off_is_none)]


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Price(Strict):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None
    """For tokens read from the provider's prompt cache. By default the provider's usual share of `input`."""
    cache_write: NonNegativeFloat | None = None
    """For tokens written to that cache. By default 1.25 times `input`, where the provider charges for it."""


class ModelSpec(Strict):
    model: str = ""
    """`openai:NAME` and the like, `NAME@http://HOST:PORT/v1`, or `local:HUB_ID_OR_FOLDER`."""
    urls: tuple[str, ...] = ()
    """Servers of this one model. Calls are spread over them."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    headers: dict[str, str] = {}
    """Further HTTP headers. `${NAME}` in a value stands for that environment variable."""
    api: Literal["native", "chat", "completion"] | None = None
    """The provider's own API, Chat Completions, or plain text for base models. By default the first that
    the address is known to serve."""
    temperature: NonNegativeFloat | None = None
    top_p: PositiveFloat | None = None
    max_tokens: Count | None = None
    reasoning: Reasoning = None
    """How hard the model thinks before it answers. By default, as the model does by itself."""
    flex: bool = False
    """Use the provider's flex tier, which is slower and costs half."""
    price: Price | None = None
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    timeout: PositiveFloat | None = None
    """Seconds that one call may take in all: by default 600, and 1,200 on the flex tier."""
    tokenizer: str | None = None
    """A hub id or folder with a served model's tokenizer.json, for fitting a prompt to `context_tokens`."""
    extra: dict[str, Any] = {}
    """Further fields of the request body, in the words of the API in use."""

    @property
    def time_limit(self) -> float:
        return self.timeout or (1200 if self.flex else 600)

    @field_validator("headers")
    @classmethod
    def _holds_no_secret(cls, headers: dict[str, str]) -> dict[str, str]:
        """A run's settings are saved in its folder, so a secret must come from the environment."""
        for name, value in headers.items():
            if not re.fullmatch(r"[A-Za-z\d_-]+", name):
                raise ValueError("should have names of letters, digits and hyphens")
            if _SECRET_HEADER.search(name) and not HEADER_VARIABLE.search(value):
                raise ValueError(f"should take {name} from an environment variable, written as ${{NAME}}")
        return headers

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        """With no name, it holds only decoding settings, for the model that the role would have anyway."""
        if not self.model and (others := sorted(self.model_fields_set - {"model", *DECODING})):
            raise ValueError(f"sets {others[0]}, so it needs a `model` too")
        return self
