"""What the native APIs share: one attempt through an SDK, and what to do when it is refused."""

import asyncio
import re
from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from burnish.core.errors import InputError
from burnish.core.messages import Reply
from burnish.providers.backend import (
    Adapted,
    CallError,
    Fatal,
    Request,
    Response,
    TooLong,
    Transient,
    estimate_tokens,
)
from burnish.providers.compatible.endpoint import Endpoint
from burnish.providers.remote.access import causes, certificate_error, read_access
from burnish.providers.remote.backend import RemoteBackend
from burnish.providers.remote.failures import Failure, diagnose, read_failure, redact
from burnish.providers.remote.prices import Bill
from burnish.providers.remote.reading import parse
from burnish.providers.remote.routes import Route
from burnish.task.model_spec import Effort, ModelSpec

if TYPE_CHECKING:
    import httpx2

# What a call can go without: the name that the user is told, and the request's field with its unset value.
_OPTIONAL: dict[str, tuple[str, object]] = {
    "temperature": ("temperature", None),
    "top_p": ("top_p", None),
    "reasoning": ("reasoning", None),
    "logprobs": ("options", ()),
    "prompt caching": ("fixed", ()),
    "flex": ("flex", False),
    "tool_choice": ("tool_choice", None),
    "stop": ("stop", ()),
}
_LOW_CAP = 1024


class Completion(NamedTuple):
    """What one call to a native API gave."""

    reply: Reply
    bill: Bill | None
    reasoned: bool = False
    notices: tuple[str, ...] = ()


class NativeBackend(RemoteBackend):
    """A model behind its provider's own API.

    Attributes:
        field_names: For each setting that a call can go without, a regex for the API's names of it. The
            entries `cap` and `schema` are for the output cap and the response schema.
        unsupported: The settings that the API does not have.
        error_codes: The few errors for which the API has no code, by a regex for their fixed wording.
    """

    field_names: ClassVar[dict[str, str]]
    unsupported: ClassVar[tuple[str, ...]] = ()
    error_codes: ClassVar[dict[str, str]] = {}

    def __init__(self, spec: ModelSpec, route: Route) -> None:
        super().__init__(spec, route)
        self._address = route.roots[0] if route.urls else route.provider.id.title()
        self._http: httpx2.AsyncClient | None = None
        self._model_cap: int | None = None
        self._chat: Endpoint | None = None  # takes over at an address that serves only Chat Completions

    @abstractmethod
    def _connect(self, http: httpx2.AsyncClient) -> None:
        """Make the SDK's client, with its retries off."""

    @abstractmethod
    async def _send(self, request: Request) -> Completion:
        """Make one call. The SDK's errors pass through."""

    async def start(self) -> None:
        from burnish.providers.native.http import open_http

        self._access = read_access(self._spec, self._route)
        self._http = open_http(self._route, self._access, self._spec.time_limit)
        try:
            self._connect(self._http)
        except ImportError as error:
            raise InputError(f"{self.name} needs the package {error.name}. Install it.") from None
        except Exception as error:  # each SDK has its own for a missing region, project or credential
            raise InputError(f"{self.name} is not set up: {self._redacted(error)}") from None

    async def close(self) -> None:
        if self._chat:
            await self._chat.close()
        if self._http:
            await self._http.aclose()

    async def complete(self, request: Request, n: int) -> Response:
        if self._chat:
            return await self._chat.complete(request, 1)
        sent, notices = self._as_accepted(request)
        try:
            async with asyncio.timeout(self._spec.time_limit):
                completion = await self._send(sent)
        except CallError:
            raise
        except Exception as error:
            trouble = self._read_error(error)
        else:
            self._has_answered = True
            reply, bill = completion.reply, completion.bill
            return Response(
                (replace(reply, text=self._access.conceal(reply.text)),),
                self._usage(bill) if bill else None,
                notices + completion.notices + self._without_effect(sent, bill),
                self._model_cap,
                reasoned=completion.reasoned or bool(bill and bill.reasoning),
            )
        # Outside the handler, since the SDKs' errors carry the request's headers.
        if isinstance(trouble, CallError):
            raise trouble
        if trouble.ending:
            return Response((Reply("", trouble.ending),), None, notices, self._model_cap)
        if self._serves_only_chat(trouble):
            raise await self._switch_to_chat()
        raise self._explain(trouble, sent, request.reasoning)

    def _as_accepted(self, request: Request) -> tuple[Request, tuple[str, ...]]:
        """The request without what the API refuses, and a sentence for each setting that was left out."""
        request = replace(request, flex=self._tier == "flex")
        if self._model_cap and request.max_tokens > self._model_cap:
            request = replace(request, max_tokens=self._model_cap)
        notices = []
        for setting in sorted({*self.unsupported, *self._dropped[request.reasoning]}):
            field, unset = _OPTIONAL[setting]
            if getattr(request, field) != unset:
                request = replace(request, **{field: unset})  # type: ignore[arg-type]
                notices.append(self._dropping(setting))
        return request, tuple(notices)

    def _dropping(self, setting: str) -> str:
        return f"{self.name} does not take {setting}, so its calls go without that setting."

    def _read_error(self, error: Exception) -> Failure | CallError:
        """What the server answered, or else why there is no answer."""
        import httpx2

        if untrusted := certificate_error(self._address, error):
            return untrusted
        response = getattr(error, "response", None)
        if isinstance(response, httpx2.Response):
            text = response.text
            failure = read_failure(response.status_code, response.headers, parse(text), text)
            known = [
                code for code, wording in self.error_codes.items() if re.search(wording, failure.message)
            ]
            return replace(failure, codes=" ".join([failure.codes, *known]), by_codes=True)

        chain = causes(error)
        cause = self._redacted(chain[-1])
        if any(
            isinstance(each, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError)
            for each in chain
        ):
            unreachable = f"Cannot reach {self._address} ({cause})."
            failed = (
                Transient(unreachable) if self._has_answered else Fatal(f"{unreachable} Check the address.")
            )
            failed.sent = False
            return failed
        if any(isinstance(each, TimeoutError | httpx2.TimeoutException) for each in chain):
            seconds = self._spec.time_limit
            late = f"{self._address} gave no reply in {seconds:g} s. If it is only slow, raise `timeout`."
            return Transient(late, pushback=True, billed=True)
        if any(isinstance(each, httpx2.HTTPError) for each in chain):
            return Transient(f"The connection to {self._address} broke ({cause}).", billed=True)
        if isinstance(error, AttributeError | LookupError | TypeError | ValueError):
            return Transient(f"{self._address} sent no reply that could be read ({cause}).", billed=True)
        unsent = Fatal(f"{self.name} could not be called ({cause}). Check your cloud's credentials.")
        unsent.sent = False
        return unsent

    def _serves_only_chat(self, failure: Failure) -> bool:
        """Whether the address is a gateway that has no such API."""
        route = self._route
        elsewhere = route.urls not in ((), (route.provider.url,))
        unproven = self._spec.api is None and not self._has_answered
        return elsewhere and unproven and failure.status in (404, 405, 501)

    async def _switch_to_chat(self) -> Adapted:
        if self._chat is None:
            self._chat = Endpoint(self._spec, self._route)
            await self._chat.start()
        change = Adapted(
            f"{self._address} does not serve the provider's own API, so Chat Completions is used."
        )
        change.sent = False
        return change

    def _explain(self, failure: Failure, sent: Request, effort: Effort | None) -> CallError:
        said = self._quote(failure)
        if unable := self._inability(failure, sent):
            return unable
        if failure.overflows:
            # A limit on tokens a minute counts the cap too, and that may be what passes it.
            if failure.status == 429 and sent.max_tokens > max(estimate_tokens(sent.messages), _LOW_CAP):
                return self._lower_cap(sent.max_tokens // 2)
            return TooLong(f"The prompt is too long for {self.name} ({said}).")
        if failure.status in (400, 422) and not failure.out_of_money:
            if self._names(failure, "cap") and (lower := failure.lower_cap(sent.max_tokens)):
                return self._lower_cap(lower)
            if sent.schema and self._names(failure, "schema"):
                return Fatal(
                    f"{self.name} refused the response schema ({said}). Change the schema or the model."
                )
            for setting, (field, unset) in _OPTIONAL.items():
                if getattr(sent, field) != unset and self._names(failure, setting):
                    self._dropped[effort].add(setting)
                    return Adapted(self._dropping(setting))
        return diagnose(failure, self._route, self._address, said) or self._unexplained(self._address, said)

    def _lower_cap(self, cap: int) -> Adapted:
        self._model_cap = min(cap, self._model_cap or cap)
        return Adapted(f"{self.name} refuses so large a max_tokens, so it is lowered to {self._model_cap:,}.")

    def _names(self, failure: Failure, setting: str) -> bool:
        """Whether the refusal names this setting's field: as its `param`, or in its text if it has none."""
        pattern = self.field_names.get(setting)
        return bool(pattern and re.search(pattern, failure.param or failure.message))

    def _redacted(self, error: BaseException) -> str:
        return redact(str(error) or type(error).__name__, *self._access.secrets).rstrip(".")
