"""What every provider implements: one request, one attempt. Retries, caches and budgets stay outside."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from burnish.core.messages import Image, Message, Messages, Reply
from burnish.core.usage import Usage
from burnish.task.model_spec import Effort

_TURN_TOKENS = 8  # that mark a message's start and end
_CHAT_TEMPLATE_TOKENS = 128  # for the system message that some chat templates add
_DEFINITION_TOKENS = 800  # for the instructions that some providers add to tools or a schema
_USUAL_IMAGE_TOKENS = 1500  # most providers scale a photo to about this many
# The dearest known rule, gpt-4o-mini's: so many tokens for an image, and so many for each tile of it.
_MOST_IMAGE_TOKENS, _MOST_TILE_TOKENS = 2833, 5667
_TILE_PIXELS, _MOST_TILES = 512, 8


@dataclass(frozen=True, slots=True)
class Request:
    messages: Messages
    max_tokens: int
    temperature: float | None = None  # None: the provider's own default
    top_p: float | None = None
    schema: str | None = None  # a JSON Schema for the reply, as JSON text
    pattern: str | None = None  # a regex for the reply; a hint, kept only by engines that can constrain
    options: tuple[str, ...] = ()  # also weigh these as the reply's start, where the model can
    seed: int | None = None  # for the embedded engine; endpoints are sent none
    row: tuple[tuple[str, str], ...] = ()  # for a user's pipeline, which fills the prompt itself
    reasoning: Effort | None = None  # None: the model's own default
    tools: str | None = None  # a list of functions in OpenAI's layout, as JSON text
    tool_choice: str | None = None  # "none", "required", or the name of the one function that must be called
    stop: tuple[str, ...] = ()  # the reply ends before the first of these
    # These two change what a call costs, and not its reply.
    fixed: Messages = ()  # the start that other requests share; its last message may be a part of one
    flex: bool = False  # ask for the flex tier
    # Nobody chose `max_tokens`, so the reply is wanted whole, under whichever cap it takes.
    default_cap: bool = False


@dataclass(frozen=True, slots=True)
class Response:
    replies: tuple[Reply, ...]  # at least one; fewer than asked where the server ignores `n`
    usage: Usage | None  # None: the server did not say
    notices: tuple[str, ...] = ()  # each setting that was left out or changed, in a sentence
    cap: int | None = None  # the output cap that was in force, where that may be lower than the request's
    host: str | None = None  # who served the call, where a router chooses among several
    reasoned: bool = field(default=False, compare=False)  # the model thought before it answered


def estimate_tokens(messages: Messages, tools: str | None = None) -> int:
    """About four bytes of English make a token, and so do one and a third Chinese characters."""
    tokens = _bytes(tools or "") // 4
    for message in messages:
        tokens += _text_bytes(message) // 4 + _USUAL_IMAGE_TOKENS * len(message.images) + _TURN_TOKENS
    return tokens


def most_tokens(request: Request) -> int:
    """The most tokens that a model can read for this request, since no token is shorter than a byte."""
    tokens = _CHAT_TEMPLATE_TOKENS
    for message in request.messages:
        tokens += _text_bytes(message) + sum(map(_most_image_tokens, message.images)) + _TURN_TOKENS
    for _, value in request.row:
        tokens += _bytes(value) + _TURN_TOKENS
    for definition in (request.schema, request.tools):
        if definition:
            tokens += _bytes(definition) + _DEFINITION_TOKENS
    return tokens


def _most_image_tokens(image: Image) -> int:
    tiles = _MOST_TILES
    if image.size:
        tiles = min(tiles, math.prod(math.ceil(side / _TILE_PIXELS) for side in image.size))
    return _MOST_IMAGE_TOKENS + _MOST_TILE_TOKENS * tiles


def _text_bytes(message: Message) -> int:
    if isinstance(message.content, str):
        return _bytes(message.content)
    return sum(_bytes("".join(part)) for part in message.content if not isinstance(part, Image))


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


class CallError(Exception):
    """One attempt failed. The message is shown to the user, so it never holds a key."""

    sent = True  # False where no connection was made, so that it is not even a call


class Transient(CallError):
    """Worth another attempt."""

    def __init__(
        self, cause: str, *, wait: float | None = None, pushback: bool = False, billed: bool = False
    ) -> None:
        super().__init__(cause)
        self.wait = wait  # seconds, where the server said
        self.pushback = pushback  # the server wants fewer calls at once
        self.billed = billed  # the server may have done the work, as after a timeout


class Adapted(CallError):
    """The server refused a setting, which the backend now leaves out. Try again at once."""


class TooLong(CallError):
    """The prompt does not fit the model's context, or was silently cut."""


class Fatal(CallError):
    """No attempt can succeed until the user acts: a spent quota, a wrong key, an unknown model."""


class Backend(ABC):
    """One model, and what the runtime must know to call it well.

    Attributes:
        name: As the user wrote it.
        identity: All that decides its replies, for the keys that they are stored under.
        shareable: Whether its replies may be cached across runs.
        remote: Whether it is behind a server, which may fail for reasons of its own.
        embedded: Whether its weights run in this process.
        takes_row: Whether it is a user's pipeline.
        constrains: Whether it is so small that its replies are best held to a request's pattern.
        reads_schema: Whether it may be shown a response schema, and is not merely held to one.
        reasons: Whether it is known to reason unless it is told not to.
        reports_cuts: Whether it says when the output cap ended a reply.
        caps_reasoning: Whether the output cap also bounds its reasoning.
        rate_counts_cap: Whether its limit on tokens a minute counts a call's whole cap.
        picks_host: Whether a router chooses who serves it, so that `host` should hold it to one.
        host: The one that is to serve all calls.
        temperature: What it uses where the user gives none, if that is known.
        max_tokens: The output cap where the user gives none. It is meant to cut no sound reply short.
        first_cap: The lower cap that is tried first in its place, since a call reserves all of its cap.
        least_cap: The lowest cap that it can be sent.
        concurrency: Calls at once, where the user does not say.
    """

    name: str
    identity: str
    shareable: bool = True
    remote: bool = True
    embedded: bool = False
    takes_row: bool = False
    constrains: bool = False
    reads_schema: bool = True
    reasons: bool = False
    reports_cuts: bool = True
    caps_reasoning: bool = True
    rate_counts_cap: bool = False
    picks_host: bool = False
    host: str | None = None
    temperature: float | None = None
    max_tokens: int = 8192
    first_cap: int = 8192
    least_cap: int = 1
    concurrency: int = 16

    @property
    def honours_n(self) -> bool:
        """Whether one call may give several samples. A backend may learn that it cannot."""
        return False

    @abstractmethod
    async def complete(self, request: Request, n: int) -> Response:
        """Make one attempt at `n` samples, or raise a `CallError`."""

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """The most that these tokens can cost, in dollars; None where the price is unknown."""
        return None

    def usual_price(self, input_tokens: int, output_tokens: int, fixed_tokens: int = 0) -> float | None:
        """What they are likely to cost, where the first `fixed_tokens` have just been sent before."""
        return self.price(input_tokens, output_tokens)

    def call_cost(self, input_tokens: int, output_tokens: int, fixed_tokens: int = 0) -> Usage:
        """One call of this size, with its likely price."""
        usd = self.usual_price(input_tokens, output_tokens, fixed_tokens)
        return Usage(1, input_tokens, output_tokens, usd)

    def count_tokens(self, messages: Messages) -> int:
        """A prompt's length, where a cap depends on it. Without a tokenizer, it errs on the long side."""
        text = "".join(message.text for message in messages)
        # Outside ASCII, some tokenizers take a token for nearly every byte.
        other_bytes = _bytes(text) - len(text.encode("ascii", "ignore"))
        return estimate_tokens(messages) + other_bytes * 3 // 4

    async def start(self) -> None:  # noqa: B027
        """Get ready for calls. Runs once, before the first call that no cache can answer."""

    async def close(self) -> None:  # noqa: B027
        """Release connections and memory."""
