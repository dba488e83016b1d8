"""What every provider implements: one request, one attempt. Retries, caches and budgets stay outside."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from burnish.core.messages import Messages, Reply
from burnish.core.usage import Usage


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


@dataclass(frozen=True, slots=True)
class Response:
    replies: tuple[Reply, ...]  # at least one; fewer than asked where the server ignores `n`
    usage: Usage | None  # None: the server did not say


def estimate_tokens(messages: Messages) -> int:
    """About four bytes of English make a token, and so do one and a third Chinese characters."""
    return sum(len(message.text.encode(errors="replace")) // 4 + 8 for message in messages)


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
    name: str  # as the user wrote it
    identity: str  # all that decides its replies, for cache keys
    shareable: bool = True  # whether its replies may be cached across runs
    remote: bool = True  # whether a blank reply may be the server's fault, and so is worth asking for again
    embedded: bool = False  # whether its weights run in this process
    takes_row: bool = False  # whether it is a user's pipeline
    constrains: bool = False  # whether it keeps to a request's pattern
    temperature: float | None = None  # what it uses where the user gives none, if that is known
    max_tokens: int = 1024  # the output cap where the user gives none
    concurrency: int = 16  # calls at once where the user does not say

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

    def call_cost(self, input_tokens: int, output_tokens: int) -> Usage:
        """One call of this size, with its price."""
        return Usage(1, input_tokens, output_tokens, self.price(input_tokens, output_tokens))

    def count_tokens(self, messages: Messages) -> int:
        """The length of a prompt: exact where the tokenizer is at hand, else an estimate."""
        return estimate_tokens(messages)

    async def start(self) -> None:  # noqa: B027
        """Get ready for calls. Runs once, before the first call that no cache can answer."""

    async def close(self) -> None:  # noqa: B027
        """Release connections and memory."""
