"""How a user describes a model: its name, where it is served, its limits and its decoding settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    model_validator,
)

DECODING = ("temperature", "top_p", "max_tokens")

Count = Annotated[int, Field(gt=0, le=10**12)]  # any sum of these fits in the journal


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Price(Strict):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None


class ModelSpec(Strict):
    model: str = ""
    """`openai:NAME` and the like, `NAME@http://HOST:PORT/v1`, or `local:HUB_ID_OR_FOLDER`."""
    urls: tuple[str, ...] = ()
    """Servers of this one model. Calls are spread over them."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    api: Literal["chat", "completion"] = "chat"
    """`completion` sends plain text with no chat template, for base models."""
    temperature: NonNegativeFloat | None = None
    top_p: PositiveFloat | None = None
    max_tokens: Count | None = None
    price: Price | None = None
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    timeout: PositiveFloat = 600
    """Seconds that one call may take in all."""
    extra: dict[str, Any] = {}
    """Further fields of the request body, such as `reasoning_effort` or `service_tier`."""

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        """With no name, it holds only decoding settings, for the model that the role would have anyway."""
        if not self.model and (others := sorted(self.model_fields_set - {"model", *DECODING})):
            raise ValueError(f"sets {others[0]}, so it needs a `model` too")
        return self
