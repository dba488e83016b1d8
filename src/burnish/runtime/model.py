"""A model in one role, such as the target or the judge. This is what the layers above call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from burnish.core.messages import Messages, Reply
from burnish.providers.backend import Backend, Request
from burnish.runtime.client import ModelClient
from burnish.runtime.gateway import Gateway
from burnish.runtime.keys import request_keys
from burnish.runtime.meters import Meter
from burnish.runtime.store import StoredReply
from burnish.task.model_spec import ModelSpec

Phase = Literal["search", "test"]


@dataclass(frozen=True)
class ModelConfig:
    """Which model takes a role, and with what decoding settings."""

    role: str
    backend: Backend
    spec: ModelSpec
    max_tokens: int
    temperature: float | None = None
    top_p: float | None = None
    schema: str | None = None
    options: tuple[str, ...] = ()  # where set, the answer is the likeliest of these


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

    def beside(self, config: ModelConfig) -> BoundModel:
        """Another role in the same piece of work, which pays from the same meter."""
        return bind(config, self.gateway, self.meter, self.seed, self.phase)

    async def ask(self, messages: Messages, *, index: int = 0, **settings: Any) -> Reply:
        """One reply. Another `index` is another draw; `settings` replace fields of the `Request`."""
        [stored] = await self.sample(messages, [index], **settings)
        return stored.reply

    async def sample(
        self, messages: Messages, indices: Sequence[int], /, **settings: Any
    ) -> list[StoredReply]:
        """One reply for each index, in a single call where the model allows."""
        config = self.config
        usual: dict[str, Any] = {
            "max_tokens": config.max_tokens,
            "temperature": config.temperature,
            "top_p": config.top_p,
            "schema": config.schema,
            "options": config.options,
        }
        request = Request(messages, **(usual | settings))
        keys = request_keys(self.backend.identity, request, self.seed, self.phase, indices)
        replies = await self.gateway.replies(self, request, keys)
        for key, stored in zip(keys, replies, strict=True):
            self.meter.charge(key, stored.usage)
        return replies


def bind(
    config: ModelConfig, gateway: Gateway, meter: Meter, seed: int = 0, phase: Phase = "search"
) -> BoundModel:
    return BoundModel(config, gateway, gateway.client(config.backend, config.spec), meter, seed, phase)
