"""Reads a server's error, and decides between waiting and stopping."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from burnish.core.messages import Status
from burnish.providers.backend import CallError, Fatal, Transient
from burnish.providers.remote.reading import dig
from burnish.providers.remote.routes import Route

_CODE_FIELDS = {"code", "type", "status", "error_code", "reason", "quotaId", "retryDelay"}
_OUT_OF_MONEY = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(usage|spend)_limit_(exceeded|reached)"
    r"|billing_(hard_limit|not_active|error)|budget_exceeded|perday"
)
_FILTERED = "content_filter|content_policy|invalid_prompt|bio_policy|policy_violation"
_OVERFLOW_CODES = r"context_length_exceeded|exceed_context_size|string_above_max_length|request_too_large"
_OVERFLOW = (
    r"context (length|window|size|limit)|(prompt|input|request|messages?) (is |are )?too (long|large)"
    r"|reduce the length|maximum (model|allowed|prompt) length|input token count.{0,40}exceeds"
    r"|`inputs` (tokens|must have)|tokens must be at least 1, got -"
)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h)"
_LEAST_CAP = 256
_LONGEST_WAIT = 900  # beyond this, the user is better served by a saved run than by a silent one


@dataclass(frozen=True, slots=True)
class Failure:
    """A server's error, in whichever layout it came."""

    status: int  # for an error inside a 200, the status that it gives itself, if any
    message: str  # the server's words, which may hold the key
    codes: str  # all its structured codes, in lower case
    param: str | None
    wait: float | None
    by_codes: bool = False  # the API is a known one, so nothing is guessed from the wording

    def says(self, pattern: str) -> re.Match[str] | None:
        if self.by_codes:
            return None
        return re.search(pattern, self.message, re.IGNORECASE)

    def lower_cap(self, cap: int) -> int | None:
        """After a refusal of this output cap: the limit that the server quotes, or else half of it."""
        if cap <= _LEAST_CAP:
            return None
        numbers = map(int, re.findall(r"(?<![\w.-])\d{3,9}(?![\w-])", self.message))
        return max((number for number in numbers if _LEAST_CAP <= number < cap), default=cap // 2)

    @property
    def ending(self) -> Status | None:
        """For the few errors that are really an empty reply, how it ended."""
        if self.status >= 429:
            return None
        if re.search(_FILTERED, self.codes) or self.says("(input|prompt) was flagged"):
            return "filtered"
        if "json_validate_failed" in self.codes:  # Groq withholds a reply that misses the schema
            return "refused"
        if "output_limit_reached" in self.codes or self.says("output limit was reached"):
            return "truncated"  # the reasoning used up the cap
        return None

    @property
    def overflows(self) -> bool:
        """Whether the request is too long for the model."""
        if self.status == 429:  # one request that is larger than a minute's allowance never gets through
            return bool(re.search("request too large", self.message, re.IGNORECASE))
        if self.status == 413 or re.search(_OVERFLOW_CODES, self.codes):
            return True
        return bool(self.says(_OVERFLOW)) and not self.crowded

    @property
    def crowded(self) -> bool:
        """Whether calls in flight have filled a context that they share, as llama-server's slots do."""
        return self.status == 500 and bool(self.says("context size has been exceeded"))

    @property
    def out_of_money(self) -> bool:
        if _OUT_OF_MONEY.search(self.codes):
            return True
        if self.status == 402:
            return self.wait is None  # OpenRouter sends a wait when only calls in flight hold the money
        if self.status == 429:  # these have no code of their own
            daily = self.says(r"per[ -]day") and (self.wait is None or self.wait > 60)
            return bool(daily or self.says(r"\blimit: 0(?![\d.]\d)"))
        return bool(self.says(r"credit balance is too low|reached your specified .{0,20}usage limits"))


def read_failure(status: int, headers: Mapping[str, str], body: Any, text: str) -> Failure:
    error = dig(body, "error") or dig(body, "choices", 0, "error") or body
    codes = " ".join(_codes(error)).lower()
    if status == 200 and re.fullmatch(r"[45]\d\d", code := str(dig(error, "code"))):
        status = int(code)
    if not (message := _message(error)[:4000]):
        # A broken 200 may hold the model's words, which must not be taken for the server's.
        message = "not a completion" if status < 300 else re.sub(r"<[^<>]*>", " ", text[:4000])
    param = dig(error, "param")
    return Failure(
        status, message, codes, param if isinstance(param, str) else None, _wait(headers, codes, message)
    )


def _message(error: Any) -> str:
    if isinstance(error, str):
        return error
    said = dig(error, "message") or dig(error, "detail")
    if isinstance(found := dig(said, "detail") or said, list):  # pydantic's, less the input that it echoes
        return "; ".join(f"{dig(item, 'loc')}: {dig(item, 'msg')}" for item in found)
    upstream = dig(error, "metadata", "raw")  # OpenRouter's own words are only "Provider returned error"
    return " ".join(part for part in (dig(said, "message") or said, upstream) if isinstance(part, str))


def _codes(value: Any, depth: int = 6) -> Iterator[str]:
    if depth and isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in entries:
            if key in _CODE_FIELDS and isinstance(item, str):
                yield f"{key}={item}"
            else:
                yield from _codes(item, depth - 1)


def _wait(headers: Mapping[str, str], codes: str, message: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d*)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    if (until := _timestamp(headers.get("retry-after", ""))) is not None:
        now = _timestamp(headers.get("date", "")) or time.time()  # the server's clock may differ from ours
        return max(until - now, 0.0)
    said = f"{codes} {message}".lower().replace("millisecond", "ms")
    if found := re.search(rf"(?:retrydelay=|try again in |retry (?:in|after) )((?:{_DURATION})+)", said):
        return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_DURATION, found[1]))
    return None


def _timestamp(date: str) -> float | None:
    try:
        return float(mktime_tz(parts)) if (parts := parsedate_tz(date)) else None
    except ValueError, OverflowError:
        return None


def diagnose(failure: Failure, route: Route, url: str, said: str) -> CallError | None:
    """The error for a failure that is not the request's fault, or None. `said` is safe to show."""
    status, wait = failure.status, failure.wait
    if failure.out_of_money:
        return Fatal(f"The quota or credit at {url} is spent ({said}). Add credit, or wait for it to renew.")
    if status in (402, 408, 409, 425, 429, 498) or (status >= 500 and status != 501):
        if wait is not None and wait > _LONGEST_WAIT:
            return Fatal(f"{url} takes no calls for {wait / 60:.0f} minutes ({said}). Go on after that.")
        busy = status in (402, 429, 498, 503, 529) or failure.crowded
        return Transient(
            f"{url} {'is busy' if busy else 'failed'} ({said}).",
            wait=wait,
            pushback=busy,
            billed=status in (504, 524),
        )
    if (
        status == 401
        or re.search("invalid_api_key|api_key_invalid", failure.codes)
        or failure.says(r"(valid|incorrect) api.key|key not valid")
    ):
        if route.key_env:
            return Fatal(f"{url} refused the key in {route.key_env} ({said}). Set it to a valid key.")
        if not route.urls:
            return Fatal(f"{url} refused your credentials ({said}). Sign in to your cloud account again.")
        return Fatal(
            f"{url} wants a key ({said}). Put it in an environment variable, and name that in api_key_env."
        )
    if status == 403:
        return Fatal(
            f"{url} denied access ({said}). Check that your key and account may use {route.model!r}."
        )
    if re.search(r"model_not_found|deploymentnotfound|model_decommissioned", failure.codes) or failure.says(
        r"\bmodel\b.{0,120}\b(not found|not exist)|(unknown|invalid|not a valid|no such) model|^model: "
    ):
        fix = f"Run `ollama pull {route.model}`" if route.provider.id == "ollama" else "Check its name"
        return Fatal(f"{url} has no model {route.model!r} ({said}). {fix}.")
    if 300 <= status < 400:
        return Fatal(
            f"{url} redirects elsewhere (HTTP {status}), which is not followed. Give the final address."
        )
    if status in (404, 405, 501) or failure.says("unexpected endpoint"):
        fix = "Check the model's name" if route.official else "Check the address, which usually ends in /v1"
        return Fatal(f"{url} does not serve this call ({said}). {fix}.")
    if status < 300:
        return Transient(f"{url} sent no reply that could be read ({said}).", wait=wait, billed=True)
    return None


def redact(text: str, *secrets: str) -> str:
    """One short printable line, without the secrets or the parts of them that servers echo."""
    text = re.sub(r"(?<=://)[^\s/]*@", "", text)
    for key in secrets:
        text = re.sub(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", "[key]", text)
        pieces = {key[start : start + 8] for start in range(len(key) - 7)}
        words = text.split()
        text = " ".join(
            "[key]" if "***" in word or any(piece in word for piece in pieces) else word for word in words
        )
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return text if len(text) <= 300 else f"{text[:300]}..."
