"""The backend for OpenAI-compatible endpoints: one request, one attempt."""

import json
from typing import TYPE_CHECKING, Any

from burnish.core.messages import Reply
from burnish.providers.backend import CallError, Request, Response, TooLong
from burnish.providers.compatible.dialect import Body, Dialect, cap_in
from burnish.providers.compatible.wire import has_reasoning, read_bill, read_choice, was_cut
from burnish.providers.remote.access import read_access
from burnish.providers.remote.backend import RemoteBackend
from burnish.providers.remote.failures import Failure, diagnose, read_failure
from burnish.providers.remote.reading import dig, parse
from burnish.providers.remote.routes import Route
from burnish.task.model_spec import ModelSpec

if TYPE_CHECKING:
    from burnish.providers.compatible.transport import Answer, Transport


class Endpoint(RemoteBackend):
    """A model behind Chat Completions, or behind the older Completions."""

    def __init__(self, spec: ModelSpec, route: Route) -> None:
        super().__init__(spec, route)
        self._path = "/completions" if spec.api == "completion" else "/chat/completions"
        self._dialect = Dialect(spec, route)
        self._dropped = self._dialect.dropped
        self._transport: Transport | None = None
        # OpenRouter's hosts run a model at different precisions, so their replies must not be mixed.
        choice_of_hosts = spec.extra.get("provider")
        held = dig(choice_of_hosts, "order") or dig(choice_of_hosts, "only")
        self.picks_host = route.provider.id == "openrouter" and not held

    @property
    def honours_n(self) -> bool:
        return self._dialect.honours_n

    async def start(self) -> None:
        if self._transport is None:
            self._access = read_access(self._spec, self._route)
            from burnish.providers.compatible.transport import Transport

            self._transport = Transport(self._route.urls, self._access, self._spec.time_limit)

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.close()

    async def complete(self, request: Request, n: int) -> Response:
        sent = self._dialect.write(request, n, self.host)
        asked = sent.get("n", 1)
        lower_cap = cap_in(sent) if cap_in(sent) < request.max_tokens else None
        answer, body = await self._post(self._path, sent)
        choices = dig(body, "choices")
        if answer.status >= 300 or dig(body, "error") or not isinstance(choices, list):
            choices = []
        replies = tuple(filter(None, (read_choice(choice, request.options) for choice in choices[:n])))
        if not replies:
            failure = read_failure(answer.status, answer.headers, body, answer.text)
            if ending := failure.ending:
                return Response((Reply("", ending),) * asked, None, cap=lower_cap)
            raise self._explain(failure, request, sent, answer.url)
        self._has_answered = True
        if len(choices) < asked:
            self._dialect.honours_n = False
        bill = read_bill(body)
        if bill and self._route.provider.may_cut and was_cut(request.messages, bill):
            raise TooLong(
                f"{self.name} read only {bill.input:,} tokens of a longer prompt. "
                "Raise the server's context length."
            )
        host = dig(body, "provider")
        return Response(
            replies,
            self._usage(bill) if bill else None,
            self._dialect.changes(request) + self._without_effect(request, bill),
            lower_cap,
            host if isinstance(host, str) else None,
            reasoned=bool(bill and bill.reasoning) or any(map(has_reasoning, choices)),
        )

    async def _post(self, path: str, sent: Body) -> tuple[Answer, Any]:
        """The server's answer, and its JSON."""
        assert self._transport, "start() comes first"
        answer = await self._transport.post(path, json.dumps(sent).encode())
        return answer, parse(answer.text)

    def _explain(self, failure: Failure, request: Request, sent: Body, url: str) -> CallError:
        said = self._quote(failure)
        if unable := self._inability(failure, request):
            return unable
        if not failure.out_of_money and (lesson := self._dialect.learn(failure, request, sent, said)):
            return lesson
        if error := diagnose(failure, self._route, url, said):
            return error
        if "n" in sent:  # servers word this refusal in too many ways to list
            return self._dialect.give_up_n()
        return self._unexplained(url, said)
