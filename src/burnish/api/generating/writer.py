"""The model that writes test inputs and drafts criteria."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from burnish.core.errors import BurnishError
from burnish.core.events import Listener
from burnish.core.messages import Message, Messages
from burnish.core.texts import render
from burnish.core.usage import Budget, Usage
from burnish.providers.backend import estimate_tokens
from burnish.runtime.cache import Cache
from burnish.runtime.gateway import Gateway
from burnish.runtime.journal import Journal
from burnish.runtime.meters import Meter
from burnish.runtime.model import BoundModel, ModelConfig, bind
from burnish.scoring.answers.extract import read_json
from burnish.task.settings import Settings

ATTEMPTS = 3  # at a reply that the rest depends on


@dataclass(frozen=True)
class Assignment[Answer: BaseModel]:
    """One request to the writer.

    Args:
        messages: What it reads.
        answer: The layout of the JSON that is wanted back.
        tokens: A guess at the length of that.
    """

    messages: Messages
    answer: type[Answer]
    tokens: int

    def cost(self, writer: ModelConfig) -> Usage:
        return writer.call_cost(estimate_tokens(self.messages), self.tokens)

    async def attempt(self, writer: BoundModel, draw: int) -> Answer | str:
        """The answer, or else what was wrong with the reply."""
        # Not every server takes a schema, and the request spells the layout out anyway.
        schema = json.dumps(self.answer.model_json_schema()) if writer.backend.constrains else None
        reply = await writer.ask(self.messages, index=draw, schema=schema)
        found = read_json(reply.text, dict) if reply.status == "ok" else None
        try:
            return self.answer.model_validate(found and found[0])
        except ValidationError:
            return f"{reply.text!r:.200}" if reply.status == "ok" else f"{reply.status} ({reply.text!r:.200})"

    async def insist(self, writer: BoundModel) -> Answer:
        for draw in range(ATTEMPTS):
            answer = await self.attempt(writer, draw)
            if not isinstance(answer, str):
                return answer
        raise unusable(writer, answer)


def unusable(writer: BoundModel, fault: object) -> BurnishError:
    return BurnishError(
        f"{writer.backend.name} did not write the JSON that was asked for. Its last reply was {fault}. "
        "Name a more capable model with --optimizer, or ask anew with --no-cache."
    )


def request(name: str, values: Mapping[str, Any]) -> Messages:
    """The text `name`.txt in the `prompts` folder, as a message."""
    return (Message("user", render(str(__package__), name, **values)),)


@asynccontextmanager
async def open_writer(
    config: ModelConfig, settings: Settings, budget: Budget, emit: Listener
) -> AsyncIterator[BoundModel]:
    """There is no run folder, but the cache keeps the replies, so a second try does not pay again."""
    async with AsyncExitStack() as stack:
        journal = stack.enter_context(closing(Journal(None)))
        cache = stack.enter_context(closing(Cache(emit))) if settings.cache is not False else None
        gateway = Gateway(journal, cache, budget, emit, settings.concurrency)
        stack.push_async_callback(gateway.close)
        yield bind(config, gateway, Meter(), settings.seed)
