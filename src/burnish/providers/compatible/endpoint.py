"""The backend for OpenAI-compatible endpoints: one request, one attempt."""

import json
import os
from typing import TYPE_CHECKING, Any

from burnish.core.errors import InputError
from burnish.core.messages import Reply
from burnish.core.usage import Usage
from burnish.providers.backend import Backend, CallError, Fatal, Request, Response, TooLong, Transient
from burnish.providers.compatible.dialect import Body, Dialect
from burnish.providers.compatible.failures import Failure, diagnose, read_failure, redact
from burnish.providers.compatible.prices import Prices
from burnish.providers.compatible.routes import Route
from burnish.providers.compatible.wire import dig, parse, read_bill, read_choice, was_cut
from burnish.task.model_spec import ModelSpec

if TYPE_CHECKING:
    from burnish.providers.compatible.transport import Answer, Transport


class Endpoint(Backend):
    def __init__(self, spec: ModelSpec, route: Route) -> None:
        provider = route.provider
        where = provider.id if route.official and provider.url else sorted(route.urls)
        try:
            self.identity = json.dumps(
                [where, route.model, spec.api, spec.extra], sort_keys=True, allow_nan=False
            )
        except TypeError, ValueError:
            raise InputError(
                f"`extra` of {spec.model} holds a value that is not JSON. Put it in quotes."
            ) from None
        self.name = spec.model
        self.max_tokens = 8192 if provider.hosted else 1024  # hosted models reason, which uses up the cap
        # Desktop servers answer few calls at once, and time in their queue counts against the deadline.
        self.concurrency = (4 if provider.free else 16) * len(route.urls)
        self._spec, self._route = spec, route
        self._path = "/chat/completions" if spec.api == "chat" else "/completions"
        self._dialect = Dialect(spec, route)
        tier = spec.extra.get("service_tier")
        self._prices = Prices(route, spec.price, tier if isinstance(tier, str) else None)
        self._transport: Transport | None = None
        self._key: str | None = None
        self._worked = False

    @property
    def honours_n(self) -> bool:
        return self._dialect.honours_n

    async def start(self) -> None:
        if self._transport is None:
            self._key = self._read_key()
            from burnish.providers.compatible.transport import Transport

            self._transport = Transport(self._route.urls, self._path, self._key, self._spec.timeout)

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.close()

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._prices.most(input_tokens, output_tokens)

    async def complete(self, request: Request, n: int) -> Response:
        sent = self._dialect.write(request, n)
        asked = sent.get("n", 1)
        answer, body = await self._post(sent)
        choices = dig(body, "choices")
        if answer.status >= 300 or dig(body, "error") or not isinstance(choices, list):
            choices = []
        replies = tuple(filter(None, (read_choice(choice, request.options) for choice in choices[:n])))
        if not replies:
            failure = read_failure(answer.status, answer.headers, body, answer.text)
            if ending := failure.ending:
                return Response((Reply("", ending),) * asked, None)
            raise self._explain(failure, request, sent, answer.url)
        self._worked = True
        if len(choices) < asked:
            self._dialect.honours_n = False
        if (bill := read_bill(body)) is None:
            return Response(replies, None)
        if self._route.provider.may_cut and was_cut(request.messages, bill):
            raise TooLong(
                f"{self.name} read only {bill.input:,} tokens of a longer prompt. "
                "Raise the server's context length."
            )
        return Response(replies, Usage(1, bill.input, bill.output, self._prices.cost(bill)))

    async def _post(self, sent: Body) -> tuple[Answer, Any]:
        """The server's answer, and its JSON."""
        assert self._transport, "start() comes first"
        answer = await self._transport.post(json.dumps(sent).encode())
        return answer, parse(answer.text)

    def _explain(self, failure: Failure, request: Request, sent: Body, url: str) -> CallError:
        said = redact(f"HTTP {failure.status}: {failure.message}", self._key).rstrip(".:")
        lesson = None if failure.out_of_money else self._dialect.learn(failure, request, sent, said)
        if error := lesson or diagnose(failure, self._route, url, said):
            return error
        if "n" in sent:  # servers word this refusal in too many ways to list
            return self._dialect.give_up_n()
        if self._worked:  # so the trouble is this one request, which must not end the run
            return Transient(f"{url} refused a request ({said}).")
        return Fatal(f"{url} refused the request ({said}). Check the model's settings.")

    def _read_key(self) -> str | None:
        if (variable := self._route.key_env) is None:
            return None
        if not (key := os.environ.get(variable, "").strip()):
            raise InputError(f"{self.name} needs a key. Set the environment variable {variable}.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{variable} holds a character that no key has. Copy the key again.")
        return key
