"""The `llm` that a Python program is handed."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from pydantic import BaseModel

from burnish.core.messages import Reply
from burnish.programs.call import CallRefused
from burnish.programs.own.session import Session
from burnish.programs.proxy.chat import read_call, reply_message
from burnish.task.model_spec import Effort

Asked = str | Sequence[Mapping[str, Any]]
"""The text of one user message, or messages in the layout of OpenAI's Chat Completions."""


class CallOptions(TypedDict, total=False):
    model: str
    """Another model than the run's, named as `model` is."""
    tools: Sequence[Mapping[str, Any]]
    """The functions that the model may call, in OpenAI's layout."""
    tool_choice: Literal["auto", "none", "required"] | Mapping[str, Any]
    schema: Mapping[str, Any] | type[BaseModel]
    """A JSON Schema or a Pydantic class that the reply must fit."""
    stop: Sequence[str]
    temperature: float
    top_p: float
    max_tokens: int
    reasoning: Effort


class ReplyText(str):
    """A reply's text, with the rest of the reply beside it.

    Attributes:
        message: The assistant's turn, to append to the messages.
        tool_calls: Each has an `id`, a `name`, and `arguments` as JSON text.
    """

    def __new__(cls, reply: Reply | str) -> ReplyText:
        return super().__new__(cls, reply if isinstance(reply, str) else reply.text)

    def __init__(self, reply: Reply | str) -> None:
        reply = Reply(reply) if isinstance(reply, str) else reply  # as when it is copied
        self.message = reply_message(reply)
        self.tool_calls = reply.tool_calls


class Abandoned(BaseException):
    """Ends a program whose row is over. A thread cannot be killed, and `except Exception` lets this by."""


class _Handle:
    """What the two forms share.

    Attributes:
        base_url: For a client of your own that speaks OpenAI's API. Its calls count as those of `llm` do.
            It is good for this row alone.
        api_key: A dummy, since such a client wants one.
    """

    def __init__(self, session: Session, base_url: str, api_key: str) -> None:
        self.base_url = base_url
        self.api_key = api_key
        self._session = session
        self._loop = asyncio.get_running_loop()

    async def _ask(self, asked: Asked, options: CallOptions) -> ReplyText | None:
        """None means that the row is over."""
        call = read_call(_request(asked, options))
        try:
            step = await self._session.answer(call, options.get("model"))
        except CallRefused:
            return None
        return ReplyText(step.reply)


class LLM(_Handle):
    """The model, for a program that is a plain function. It may be called from several threads."""

    def __call__(self, asked: Asked, **options: Unpack[CallOptions]) -> ReplyText:
        """The model's reply. The call is journaled, budgeted, cached and traced."""
        if not self._session.is_over:
            waiting = asyncio.run_coroutine_threadsafe(self._ask(asked, options), self._loop)
            if (reply := waiting.result()) is not None:
                return reply
        raise Abandoned


class AsyncLLM(_Handle):
    """The model, for a program that is an `async` function."""

    async def __call__(self, asked: Asked, **options: Unpack[CallOptions]) -> ReplyText:
        """The model's reply. The call is journaled, budgeted, cached and traced."""
        if (reply := await self._ask(asked, options)) is None:
            raise Abandoned
        return reply


def _request(asked: Asked, options: CallOptions) -> dict[str, Any]:
    """The call as a client of Chat Completions would send it."""
    if unknown := options.keys() - CallOptions.__annotations__.keys():
        raise TypeError(f"llm() got an unexpected keyword argument {min(unknown)!r}")
    body: dict[str, Any] = dict(options)
    body["messages"] = [{"role": "user", "content": str(asked)}] if isinstance(asked, str) else list(asked)
    body["reasoning_effort"] = body.pop("reasoning", None)
    if schema := body.pop("schema", None):
        schema = schema if isinstance(schema, Mapping) else schema.model_json_schema()
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    return body
