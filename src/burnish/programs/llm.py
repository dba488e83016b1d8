"""The `llm` that a program is handed. Its calls are journaled, budgeted and traced."""

import asyncio
from collections import Counter
from typing import Any

from burnish.core.events import Notice
from burnish.core.messages import Message, Messages, Reply
from burnish.core.traces import Step
from burnish.providers.caching import begins_with
from burnish.runtime.model import BoundModel
from burnish.runtime.store import StoredReply


class NoReply(Exception):
    """A call gave no answer, so the program cannot go on. The message is the cause."""


class Samples:
    """The rollouts of one program on one row. They open alike, so one call can answer for all of them.

    Args:
        model: The target.
        count: How many rollouts there are.
        fixed: What the program's requests begin with on every row, for the provider to cache.
    """

    def __init__(self, model: BoundModel, count: int, fixed: Messages = ()) -> None:
        self.model = model
        self.fixed = fixed
        self.count = count
        self._openings: dict[Messages, list[StoredReply]] = {}
        self._asking = asyncio.Lock()

    async def opening(self, messages: Messages, index: int, settings: dict[str, Any]) -> StoredReply:
        async with self._asking:
            if messages not in self._openings:
                self._openings[messages] = await self.model.sample(messages, range(self.count), **settings)
        return self._openings[messages][index]


class Llm:
    """The target model, for one rollout."""

    def __init__(self, samples: Samples, index: int) -> None:
        self.trace: list[Step] = []
        self.model = samples.model
        self.index = index  # of the rollout, among those of its row
        self._samples = samples
        self._asked: Counter[object] = Counter()

    async def __call__(self, asked: str | Messages, **settings: Any) -> str:
        """The text of the model's reply.

        Args:
            asked: The messages, or the text of one user message.
            settings: Fields of the `Request` to set.
        """
        messages = (Message("user", asked),) if isinstance(asked, str) else asked
        if begins_with(messages, self._samples.fixed):
            settings = {"fixed": self._samples.fixed, **settings}
        if self.trace:
            [(reply, usage)] = await self.model.sample(messages, [self.index], **settings)
        else:
            reply, usage = await self._samples.opening(messages, self.index, settings)
        options = self.model.config.options
        if options and reply.answered and not reply.logprobs:
            reply = self._from_first_token(reply, options)
        self.trace.append(Step(messages, reply, usage))
        if not reply.answered:
            raise NoReply(reply.text)
        if options and reply.logprobs:
            likeliest = reply.logprobs.index(max(reply.logprobs))
            return options[likeliest]
        return reply.text

    async def draw(
        self, model: BoundModel, messages: Messages, settings: dict[str, Any], fixed: Messages
    ) -> Step:
        """One call of a user's program, which the caller traces. Asking the same again draws anew."""
        request = model.backend.identity, messages, tuple(settings.items())
        index = self.index + self._asked[request] * self._samples.count
        self._asked[request] += 1
        [(reply, usage)] = await model.sample(messages, [index], fixed=fixed, **settings)
        return Step(messages, reply, usage, call_cost=model.backend.call_cost)

    def _from_first_token(self, reply: Reply, options: tuple[str, ...]) -> Reply:
        """Without probabilities, the one token that the model wrote will do if it begins just one option."""
        name, token = self.model.backend.name, reply.text.strip().casefold()
        fitting = [option for option in options if option.strip().casefold() == token]
        fitting = fitting or [option for option in options if option.strip().casefold().startswith(token)]
        if token and len(fitting) == 1:
            self.model.gateway.emit(Notice(f"{name} gave no probabilities, so its first token is read."))
            return Reply(fitting[0])
        if reply.status in ("refused", "filtered"):
            return reply
        return Reply(
            f"{name} gave no token probabilities that tell the answers apart, which --answer-from "
            "probability needs. Some providers give none, and no model does while it reasons.",
            "failed",
        )

    async def count_tokens(self, messages: Messages) -> int:
        await self.model.client.start()  # for its tokenizer
        return self.model.backend.count_tokens(messages)
