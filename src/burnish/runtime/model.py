"""A model in one role, such as the target or the judge. This is what the layers above call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from burnish.core.messages import Messages, Reply
from burnish.core.usage import Usage
from burnish.providers.backend import Backend, Request
from burnish.runtime.client import ModelClient
from burnish.runtime.gateway import Gateway
from burnish.runtime.keys import request_keys
from burnish.runtime.lengths import Asker
from burnish.runtime.meters import Meter
from burnish.runtime.store import StoredReply
from burnish.task.model_spec import Effort, ModelSpec

Phase = Literal["search", "test"]

LONG_REASONING = 4000  # tokens; what a reply is feared to take, until one has been measured


@dataclass(frozen=True)
class ModelConfig:
    """Which model takes a role, and with what decoding settings.

    Attributes:
        role: Such as "target" or "judge".
        backend: The model.
        spec: The model, as the user described it.
        max_tokens: The output cap.
        schema: A JSON Schema for the replies, as JSON text.
        options: Where set, the answer is the likeliest of these.
        default_cap: Whether nobody chose `max_tokens`. A reply that it cuts off then has no score.
        version_1_cap: The default cap under which stores of version 1 hold this role's replies.
        reasoning_tokens: How long the model is expected to reason for each reply.
        reply_tokens: How long its replies in this role have been, reasoning included, once that is known.
    """

    role: str
    backend: Backend
    spec: ModelSpec
    max_tokens: int
    temperature: float | None = None
    top_p: float | None = None
    schema: str | None = None
    options: tuple[str, ...] = ()
    reasoning: Effort | None = None
    default_cap: bool = False
    version_1_cap: int = 0
    reasoning_tokens: int = 0
    reply_tokens: int | None = None

    @property
    def repeats(self) -> bool:
        """Whether one request always gets one reply. A server may ignore a temperature of 0, or refuse it."""
        return self.temperature == 0 and not self.backend.remote

    def call_cost(self, input_tokens: int, answer_tokens: int, fixed_tokens: int = 0) -> Usage:
        """What one call is expected to cost.

        Args:
            input_tokens: All that it reads.
            answer_tokens: A guess at its answer's length, for as long as no reply has been measured.
            fixed_tokens: Those at the start of the input that the provider is likely to have cached.
        """
        written = answer_tokens + self.reasoning_tokens if self.reply_tokens is None else self.reply_tokens
        return self.backend.call_cost(input_tokens, min(written, self.max_tokens), fixed_tokens)


@dataclass(frozen=True)
class BoundModel:
    """A `ModelConfig` at work in a run. Its calls are journaled, and charged to `meter`."""

    config: ModelConfig
    gateway: Gateway
    client: ModelClient
    meter: Meter
    seed: int = 0
    phase: Phase = "search"  # the test never reuses a sample that helped to choose

    @property
    def name(self) -> str:
        return self.config.role

    @property
    def backend(self) -> Backend:
        return self.client.backend

    @property
    def measured(self) -> ModelConfig:
        """The config, with what the finished batches have shown of the length of its replies."""
        config, lengths = self.config, self.meter.lengths
        if (reply_tokens := lengths.reply_tokens(config.role, self.backend.name)) is not None:
            return replace(config, reply_tokens=reply_tokens)
        elsewhere = lengths.reasoning_tokens(self.backend.name)
        if elsewhere is None or config.reasoning:
            return config
        return replace(config, reasoning_tokens=max(elsewhere, config.reasoning_tokens))

    def beside(self, config: ModelConfig) -> BoundModel:
        """Another role in the same piece of work, which pays from the same meter."""
        return bind(config, self.gateway, self.meter, self.seed, self.phase)

    async def ask(self, messages: Messages, *, index: int = 0, **settings: Any) -> Reply:
        """One reply.

        Args:
            messages: What the model reads.
            index: Another number is another draw.
            settings: Fields of the `Request`, in place of the config's.
        """
        [stored] = await self.sample(messages, [index], **settings)
        return stored.reply

    async def sample(
        self, messages: Messages, indices: Sequence[int], /, **settings: Any
    ) -> list[StoredReply]:
        """One reply for each index, in a single call where the model allows.

        Args:
            messages: What the model reads.
            indices: The numbers of the draws.
            settings: Fields of the `Request`, in place of the config's.
        """
        config, backend = self.config, self.backend
        usual: dict[str, Any] = {
            "max_tokens": config.max_tokens,
            "default_cap": config.default_cap and "max_tokens" not in settings,
            "temperature": config.temperature,
            "top_p": config.top_p,
            "reasoning": config.reasoning,
            "schema": config.schema,
            "options": config.options,
        }
        request = Request(messages, **(usual | settings))
        repeats = request.temperature == 0 and not backend.remote
        keys = request_keys(backend.identity, request, None if repeats else (self.seed, self.phase), indices)
        replies = await self.gateway.replies(
            self, request, keys, partial(self._version_1_keys, request, indices)
        )
        # A call with a cap of its own, such as one token to weigh, says nothing of the role's replies.
        usual_call = not request.options and request.max_tokens == config.max_tokens
        asker = Asker(config.role, backend.name, config.max_tokens) if usual_call else None
        for key, stored in zip(keys, replies, strict=True):
            self.meter.charge(key, stored, asker)
        return replies

    def _version_1_keys(self, request: Request, indices: Sequence[int]) -> list[bytes]:
        """Those keys held the default cap, and took a temperature of 0 to repeat on every model."""
        if request.default_cap:
            request = replace(request, max_tokens=self.config.version_1_cap, default_cap=False)
        draw = None if request.temperature == 0 else (self.seed, self.phase)
        return request_keys(self.backend.identity, request, draw, indices)


def bind(
    config: ModelConfig, gateway: Gateway, meter: Meter, seed: int = 0, phase: Phase = "search"
) -> BoundModel:
    return BoundModel(config, gateway, gateway.client(config.backend, config.spec), meter, seed, phase)
