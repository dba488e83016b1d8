"""The part of a backend that does not depend on which API its server speaks."""

import json
import re
from collections import defaultdict
from dataclasses import replace

from burnish.core.errors import InputError
from burnish.core.messages import Messages, as_text, has_images
from burnish.core.usage import Usage
from burnish.data.files import well_formed
from burnish.providers.backend import Backend, CallError, Fatal, Request, Transient
from burnish.providers.hub import local_tokenizer
from burnish.providers.remote.access import Access
from burnish.providers.remote.failures import Failure, redact
from burnish.providers.remote.prices import Bill, Prices
from burnish.providers.remote.routes import Route
from burnish.task.model_spec import Effort, ModelSpec

_RESERVED = frozenset(
    ("model", "messages", "prompt", "input", "contents", "n", "stream", "temperature", "top_p")
) | {"max_tokens", "max_completion_tokens", "max_output_tokens"}
_USUALLY_CACHED = 1024  # tokens; most providers cache no shorter start
_AZURE_FIRST_CAP = 2048
_CHAT_FORMAT_TOKENS = 40  # for the roles, and any standing system message that the server adds
# How servers say that a model has no such ability at all, as against refusing one image or one tool.
_NO_IMAGES = (
    r"(not|n't|that) support (image|vision|multi-?modal)|not a (multi-?modal|vision)|required for image input"
    r"|image(s|_url| input)? (is|are) (not|only) supported|unknown variant .image_url"
    r"|content must be a string"
)
_NO_TOOLS = (
    r"(not|n't|that) support (tool(s| use| call)|function call)|enable-auto-tool-choice|requires --jinja"
    r"|(tools|(tool|function) calling) (is|are) not (supported|enabled)"
)


class RemoteBackend(Backend):
    """A model behind an address.

    Args:
        spec: The model, as the user described it.
        route: Where its calls go.
    """

    max_tokens = 32_768  # OpenAI advises 25,000 or more for a model that reasons

    def __init__(self, spec: ModelSpec, route: Route) -> None:
        if reserved := sorted(_RESERVED & spec.extra.keys()):
            raise InputError(
                f"`extra` cannot set {reserved[0]!r}. "
                "Remove it; temperature, top_p and max_tokens are settings of their own."
            )
        provider = route.provider
        self.name = spec.model
        self.identity = _identity(spec, route)
        self.reasons = route.matches(provider.reasoners)
        self.caps_reasoning = provider.caps_reasoning
        self.rate_counts_cap = provider.rate_counts_cap
        if provider.rate_counts_cap:
            self.first_cap = _AZURE_FIRST_CAP
        # Desktop servers answer few calls at once, and time in their queue counts against the deadline.
        self.concurrency = (4 if route.free else 16) * max(1, len(route.urls))
        self._spec = spec
        self._route = route
        self._tier = service_tier(spec, route)
        self._prices = Prices(route, spec.price, self._tier)
        self._access = Access()
        self._has_answered = False
        # The settings that calls now go without, by effort, since many are refused only beside reasoning.
        self._dropped: dict[Effort | None, set[str]] = defaultdict(set)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._prices.most(input_tokens, output_tokens)

    def usual_price(self, input_tokens: int, output_tokens: int, fixed_tokens: int = 0) -> float | None:
        cached = fixed_tokens if fixed_tokens >= _USUALLY_CACHED else 0
        return self._prices.usual(input_tokens, output_tokens, cached)

    def count_tokens(self, messages: Messages) -> int:
        if not self._spec.tokenizer:
            return super().count_tokens(messages)
        tokens = len(local_tokenizer(self._spec.tokenizer).encode(well_formed(as_text(messages))).ids)
        return tokens if self._spec.api == "completion" else tokens + _CHAT_FORMAT_TOKENS

    def _usage(self, bill: Bill) -> Usage:
        if self._tier and any(dropped & {"flex", "service_tier"} for dropped in self._dropped.values()):
            bill = replace(bill, tier="default")
        return Usage(1, bill.input, bill.output, self._prices.cost(bill))

    def _quote(self, failure: Failure) -> str:
        """The server's words, made safe to show."""
        return redact(f"HTTP {failure.status}: {failure.message}", *self._access.secrets).rstrip(".:")

    def _inability(self, failure: Failure, request: Request) -> Fatal | None:
        """The error if the model cannot take this kind of request, whichever status the server chose."""
        said = self._quote(failure)
        if has_images(request.messages) and re.search(_NO_IMAGES, failure.message, re.IGNORECASE):
            return Fatal(f"{self.name} takes no images ({said}). Choose a vision model.")
        if request.tools and re.search(_NO_TOOLS, failure.message, re.IGNORECASE):
            return Fatal(f"{self.name} takes no tools ({said}). Choose a model, or a server, that does.")
        return None

    def _unexplained(self, url: str, said: str) -> CallError:
        if self._has_answered:  # so the trouble is this one request, which must not end the run
            return Transient(f"{url} refused a request ({said}).")
        return Fatal(f"{url} refused the request ({said}). Check the model's settings.")

    def _without_effect(self, request: Request, bill: Bill | None) -> tuple[str, ...]:
        """A sentence for each setting that the server took and did not act on."""
        notices = []
        provider = self._route.provider
        reasoned = bool(bill and bill.reasoning)
        if request.temperature is not None or request.top_p is not None:
            thinks = self.reasons and request.reasoning != "none"
            if (thinks and provider.id == "deepseek") or self._route.matches(provider.fixed_sampling):
                notices.append(f"{self.name} ignores temperature and top_p, so its replies vary.")
        if request.reasoning == "none" and reasoned:
            notices.append(f"{self.name} was told not to reason, and did so all the same.")
        if self._spec.flex and self._tier != "flex":
            notices.append(f"{self.name} has no flex tier at a lower price, so it is called as usual.")
        return tuple(notices)


def service_tier(spec: ModelSpec, route: Route) -> str | None:
    """The tier that calls ask for. An unknown server may be a gateway to a provider that has one."""
    if spec.flex and (route.provider.has_flex or not route.provider.id):
        return "flex"
    tier = spec.extra.get("service_tier")
    return tier if isinstance(tier, str) else None


def _identity(spec: ModelSpec, route: Route) -> str:
    """A provider's chat APIs give the same replies, so they share an identity."""
    provider = route.provider
    where: object = sorted(route.urls)
    if route.official and route.urls in ((provider.url,), ()):
        where = provider.id
    parts = [where, route.model, "completion" if spec.api == "completion" else "chat", spec.extra]
    if spec.headers:  # a gateway may choose the model by one
        parts.append(spec.headers)
    try:
        return json.dumps(parts, sort_keys=True, allow_nan=False)
    except TypeError, ValueError:
        raise InputError(
            f"`extra` of {spec.model} holds a value that is not JSON. Put it in quotes."
        ) from None
