import asyncio
import json
import math
import socket
from contextlib import contextmanager

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st
from server import Server, completion, error, prompt_of

from burnish.core.messages import Message, Reply
from burnish.core.usage import Usage
from burnish.providers import open_endpoint
from burnish.providers.backend import Adapted, CallError, Fatal, Request, Response, TooLong, Transient
from burnish.providers.compatible import transport
from burnish.providers.compatible.wire import read_bill, read_choice
from burnish.providers.remote import access
from burnish.providers.remote.failures import read_failure
from burnish.task.model_spec import ModelSpec, Price

KEY = "sk-proj-Zq81xW7vLm42Tn90Rb"


class Client:
    """A started backend whose attempts return their errors."""

    def __init__(self, runner, spec):
        self.run, self.backend = runner.run, open_endpoint(spec)

    async def attempt(self, text="hi", n=1, max_tokens=100, **fields):
        try:
            return await self.backend.complete(Request((Message("user", text),), max_tokens, **fields), n)
        except CallError as failure:
            return failure

    def ask(self, *args, **fields):
        return self.run(self.attempt(*args, **fields))

    def together(self, count, **fields):
        async def calls():
            return await asyncio.gather(*(self.attempt(**fields) for _ in range(count)))

        return self.run(calls())


@contextmanager
def connect(model, **spec):
    with asyncio.Runner() as runner:
        client = Client(runner, ModelSpec(model=model, **spec))
        runner.run(client.backend.start())
        try:
            yield client
        finally:
            runner.run(client.backend.close())


@contextmanager
def serving(handler, prefix="", **spec):
    with Server(handler) as server, connect(prefix + server.model, **spec) as client:
        client.server, client.sent = server, server.requests
        yield client


def outcome(answer, *args, **fields):
    with serving(lambda body: answer) as client:
        return client.ask(*args, **fields)


def choice(content, finish="stop", logprobs=None, **message):
    return {
        "choices": [
            {"message": {"content": content, **message}, "finish_reason": finish, "logprobs": logprobs}
        ]
    }


@pytest.fixture
def dead_url():
    with socket.socket() as held:  # bound, so that it is ours, but not listening
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


# Requests


def test_only_what_is_set_is_sent():
    with serving(lambda body: "Paris...", extra={"top_k": 5}, price=Price(input=1, output=2)) as client:
        response = client.ask("Capital of FR?!!", seed=3, pattern="P.*")
    assert response == Response((Reply("Paris..."),), Usage(1, 4, 2, pytest.approx(8e-6)))
    messages = [{"role": "user", "content": "Capital of FR?!!"}]
    assert client.sent == [{"model": "m", "messages": messages, "max_tokens": 100, "top_k": 5}]


def test_openai_gets_its_own_name_for_the_cap():
    with serving(lambda body: "a", "openai:") as client:
        client.ask(temperature=0.0)
    assert client.sent[0].keys() == {"model", "messages", "max_completion_tokens", "temperature"}


def test_a_base_model_gets_plain_text():
    with serving(lambda body: " B", "openai:", api="completion") as client:
        request = Request((Message("system", "Rules"), Message("user", "Answer:")), 5)
        assert client.run(client.backend.complete(request, 1)).replies == (Reply(" B"),)
    assert client.sent == [{"model": "m", "prompt": "Rules\n\nAnswer:", "max_tokens": 5}]


@pytest.mark.parametrize("closed", [True, False])
def test_a_schema_is_strict_where_it_can_be(closed):
    schema = {
        "type": "object",
        "properties": {"a": {"type": "string"}},
        "required": ["a"],
        "additionalProperties": not closed,
    }
    with serving(lambda body: "{}") as client:
        client.ask(schema=json.dumps(schema))
    described = {"name": "response", "schema": schema, "strict": closed}
    assert client.sent[0]["response_format"] == {"type": "json_schema", "json_schema": described}


# Replies


@pytest.mark.parametrize(
    ("body", "text", "status"),
    [
        (choice("a", "eos"), "a", "ok"),
        (choice("a", None, reasoning_content="b"), "a", "ok"),
        (choice(None, reasoning="b"), "", "empty"),
        (choice(" \n"), " \n", "empty"),
        (choice("Par", "length"), "Par", "truncated"),
        (choice(None, refusal="No."), "No.", "refused"),
        (choice([{"type": "refusal", "refusal": "No."}]), "No.", "refused"),
        (choice([{"type": "thinking", "text": "x"}, {"type": "text", "text": "a"}, "b"]), "ab", "ok"),
        (choice("a\0b\ud83d😀"), "a\ufffdb\ufffd😀", "ok"),
        ({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, "", "filtered"),
        (error(400, "The response was filtered", code="content_filter"), "", "filtered"),
        (error(403, 'x requires moderation. Your input was flagged for "y"'), "", "filtered"),
        (error(400, "Could not finish: max_tokens or model output limit was reached."), "", "truncated"),
    ],
)
def test_each_reply_has_a_status(body, text, status):
    assert outcome(body) == Response((Reply(text, status),), None)


def test_cut_off_thinking_is_truncated():
    assert outcome(choice("<think>Maybe the prompt should", "length")).replies == (Reply("", "truncated"),)


@pytest.mark.parametrize(
    ("usage", "counted"),
    [
        ({"prompt_tokens": 20, "completion_tokens": 424, "total_tokens": 1016}, Usage(1, 20, 996, None)),
        ({"prompt_tokens": 5, "completion_tokens": 2, "cache_read_input_tokens": 90}, Usage(1, 95, 2, None)),
        ({"prompt_tokens": 5, "completion_tokens": 2, "cost": 0.25}, Usage(1, 5, 2, 0.25)),
        (
            {"prompt_tokens": 5, "total_tokens": 7, "cost": 0.25, "is_byok": True}
            | {"cost_details": {"upstream_inference_cost": 5}},
            Usage(1, 5, 2, 5.25),
        ),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, None),
        ({"prompt_tokens": 5}, None),
        ({"prompt_tokens": math.nan, "completion_tokens": "2"}, None),
    ],
)
def test_usage_is_counted(usage, counted):
    assert outcome(choice("a") | {"usage": usage}).usage == counted


def test_cached_tokens_cost_less():
    usage = {"prompt_tokens": 100, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 80}}
    price = Price(input=10, output=1, cached_input=1)
    with serving(lambda body: choice("a") | {"usage": usage}, price=price) as client:
        assert client.ask().usage.usd == pytest.approx(280e-6)


def top(chances):
    return {"content": [{"top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in chances.items()]}]}


@pytest.mark.parametrize(
    ("logprobs", "options", "chances"),
    [
        (top({"A": 0.5, " a": 0.1, "B": 0.2, "The": 0.1}), ("A", "B", "C"), [0.6, 0.2, 0.05]),
        (top({"pos": 0.6, "Neg": 0.3, "n": 0.1}), ("positive", "negative"), [0.6, 0.3]),
        ({"top_logprobs": [{" A": math.log(0.7), " B": math.log(0.2)}]}, (" A", " B"), [0.7, 0.2]),
        (top({"1": 0.9, "2": 0.1}), ("1", "2", "10"), None),
        (top({"The": 0.9, " ": 0.1}), ("A", "B"), None),
        (None, ("A", "B"), None),
    ],
)
def test_options_are_weighed(logprobs, options, chances):
    with serving(lambda body: choice("A", logprobs=logprobs)) as client:
        weights = client.ask(options=options).replies[0].logprobs
    assert weights == (chances and pytest.approx([math.log(chance) for chance in chances]))
    assert (client.sent[0]["logprobs"], client.sent[0]["top_logprobs"]) == (True, 20)


def test_the_first_token_of_thinking_weighs_nothing():
    body = choice("<think>hm</think>B", logprobs=top({"<think>": 0.99, "A": 0.001}))
    assert outcome(body, options=("A", "B")).replies == (Reply("B"),)


FIELDS = (
    "choices message content text type refusal finish_reason logprobs top_logprobs token logprob usage cost "
    "prompt_tokens completion_tokens total_tokens prompt_tokens_details cached_tokens error code detail"
)
SHAPES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner),
    max_leaves=12,
)


@given(SHAPES)
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
def test_no_shape_of_json_breaks_the_readers(shape):
    reply = read_choice({"message": {"content": shape}, "logprobs": shape}, ("A",))
    assert isinstance(reply.text.encode(), bytes)
    bill = read_bill({"usage": shape})
    assert bill is None or bill.cached + bill.written <= bill.input
    assert isinstance(read_failure(400, {"retry-after": str(shape)}, shape, "").message, str)


# Several samples


def test_n_is_used_where_it_works():
    with serving(lambda body: list("abc")[: body["n"]]) as client:
        assert [reply.text for reply in client.ask(n=3).replies] == ["a", "b", "c"]
        assert client.backend.honours_n


def test_an_ignored_n_is_noticed():
    with serving(lambda body: "a") as client:
        assert len(client.ask(n=4).replies) == 1
        assert not client.backend.honours_n


@pytest.mark.parametrize(
    ("status", "message"),
    [(400, "n must be 1 at temperature 0"), (422, "Bad"), (500, "Only one completion choice is allowed")],
)
def test_a_refused_n_is_left_out(status, message):
    with serving(lambda body: error(status, message) if "n" in body else "a") as client:
        assert isinstance(client.ask(n=4, temperature=0), Adapted)
        assert not client.backend.honours_n
        assert client.ask(n=4, temperature=0).replies == (Reply("a"),)
    assert client.sent[-1]["temperature"] == 0


def test_one_failed_choice_does_not_lose_the_rest():
    body = {"choices": choice("a")["choices"] + choice("b", "error")["choices"]}
    with serving(lambda _: body) as client:
        assert client.ask(n=2).replies == (Reply("a"),)
        assert client.backend.honours_n


# Refused settings


@pytest.mark.parametrize(
    ("field", "status", "message", "param"),
    [
        ("temperature", 400, "Only the default (1) value is supported.", "temperature"),
        ("top_p", 400, "`temperature` and `top_p` cannot both be specified", None),
        ("logprobs", 403, "You are not allowed to request logprobs from this model", None),
        ("max_tokens", 400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.", None),
    ],
)
def test_a_refused_setting_is_dropped_once(field, status, message, param):
    fields = {"temperature": 0.0, "top_p": 0.5, "options": ("A", "B")}
    with serving(lambda body: error(status, message, param=param) if field in body else "a") as client:
        refusals = client.together(4, **fields)
        assert [type(refusal) for refusal in refusals] == [Adapted] * 4
        assert field in str(refusals[0])
        assert client.ask(**fields).replies == (Reply("a"),)
    assert client.sent[0].keys() - client.sent[-1].keys() - {"top_logprobs"} == {field}


@pytest.mark.parametrize(
    "message",
    [
        "unsupported: n, temperature, top_p, logprobs, max_tokens, max_completion_tokens",
        "max_tokens is too large",
        "maximum context length is 4096 tokens; your request has 100 input tokens",
    ],
)
def test_adapting_ends(message):
    with serving(lambda body: error(400, message)) as client:
        fields = {"n": 2, "max_tokens": 8192, "temperature": 0.0, "top_p": 0.5, "options": ("A",)}
        kinds = [type(client.ask(**fields)) for _ in range(8)]
    assert kinds[0] is Adapted
    assert kinds[-1] in (Fatal, TooLong)


def test_a_refused_schema_stops_the_run():
    refusal = outcome(error(400, "Invalid schema for response_format: no root type"), n=2, schema="{}")
    assert isinstance(refusal, Fatal)
    assert "response schema" in str(refusal)


@pytest.mark.parametrize(
    ("status", "message", "cap"),
    [
        (400, "max_tokens is too large: 8192. This model supports at most 4096 completion tokens", 4096),
        (400, "max_tokens: 8192 > 4000, the maximum allowed for claude-3-haiku-20240307", 4000),
        (400, "Invalid max_tokens value, the valid range of max_tokens is [1, 2048]", 2048),
        (400, "maximum context length is 8192 tokens. You requested 8202 (10 in the messages, 8192 in", 4096),
        (413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 8300", 3000),
    ],
)
def test_a_cap_too_large_for_the_model_is_lowered(status, message, cap):
    with serving(lambda body: error(status, message) if body["max_tokens"] > cap else "a") as client:
        assert isinstance(client.ask(max_tokens=8192), Adapted)
        assert isinstance(client.ask("another", max_tokens=8192), Response)
    assert client.sent[-1]["max_tokens"] == cap


@pytest.mark.parametrize(
    ("status", "message", "cap"),
    [
        (400, "maximum context length is 4096 tokens and your request has 3500 input tokens", 596),
        (403, "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 3500 `inputs` tokens", 596),
        (400, "input length and `max_tokens` exceed context limit: 3500 + 1024 > 4096", 596),
        (400, "context length is 4096. You requested 1024 output tokens and at least 3073 input tokens", 512),
    ],
)
def test_only_the_long_prompt_gets_a_lower_cap(status, message, cap):
    def handler(body):
        return error(status, message) if prompt_of(body) == "long" and body["max_tokens"] > 596 else "a"

    with serving(handler) as client:
        kinds = [type(client.ask(text, max_tokens=1024)) for text in ("long", "long", "short")]
    assert kinds == [Adapted, Response, Response]
    assert [body["max_tokens"] for body in client.sent] == [1024, cap, 1024]


# Prompts that are too long


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "No", code="context_length_exceeded"),
        error(500, "No", type="exceed_context_size_error"),
        error(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        error(400, "maximum context length is 4096 tokens and your request has 4090 input tokens"),
        error(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        error(429, "Request too large on tokens per min (TPM): Limit 30000, Requested 342389."),
        web.Response(status=413, text="<html>Entity Too Large</html>"),
        {"error": "The model is loaded with context length of only 4096 tokens"},
    ],
)
def test_an_overflow_is_too_long(answer):
    assert isinstance(outcome(answer, n=2, max_tokens=1024), TooLong)


PROSE = "The quick brown fox jumps over the lazy dog. " * 600


@pytest.mark.parametrize(
    ("text", "read", "cached", "kind"),
    [
        (PROSE, 2050, 0, TooLong),
        (PROSE, 2050, 2049, TooLong),
        ("天地玄黄宇宙洪荒" * 2000, 2050, 0, TooLong),
        (PROSE, 6000, 0, Response),
        (PROSE, 2050, 4000, Response),
        (PROSE, 3500, 2500, Response),
        (PROSE, 10, 0, Response),
        ("-" * 80 + " " * 30_000, 600, 0, Response),
    ],
    ids=lambda value: str(value)[:8],
)
def test_a_silent_cut_is_noticed_without_false_alarms(text, read, cached, kind):
    usage = {
        "prompt_tokens": read,
        "completion_tokens": 1,
        "prompt_tokens_details": {"cached_tokens": cached},
    }
    assert isinstance(outcome(choice("a") | {"usage": usage}, text), kind)


# Wait or stop


def test_the_same_words_mean_wait_or_stop():
    def gemini(quota):
        details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "1.5s"}]
        body = [{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}]
        return outcome(web.json_response(body, status=429))

    assert isinstance(gemini("GenerateRequestsPerDayPerProject"), Fatal)
    brief = gemini("GenerateRequestsPerMinutePerProject")
    assert (type(brief), brief.wait, brief.pushback) == (Transient, 1.5, True)


@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        (error(429, "Quota", type="insufficient_quota"), "Add credit"),
        (error(429, "Limit", code="project_spend_limit_exceeded"), "Add credit"),
        (error(429, "Limit", details={"error_code": "enforced_spend_limit_reached"}), "Add credit"),
        (error(429, "Quota exceeded for metric: requests, limit: 0, model: x"), "Add credit"),
        (error(429, "Limit on tokens per day (TPD). Please try again in 7m12s."), "Add credit"),
        (error(400, "Your credit balance is too low"), "Add credit"),
        (error(402, "You can afford fewer max_tokens"), "Add credit"),
        (error(200, "Insufficient credits", code=402), "Add credit"),
        (error(429, "Later", {"Retry-After": "7200"}), "120 minutes"),
        (error(401, "Who?"), "api_key_env"),
        (error(400, "Please pass a valid API key"), "api_key_env"),
        (error(403, "Forbidden"), "may use 'm'"),
        (error(404, "The model `m` does not exist."), "no model 'm'"),
        (error(400, "m is not a valid model ID"), "no model 'm'"),
        (web.Response(status=404, text="404 page not found"), "/v1"),
        ({"error": "Unexpected endpoint or method. Returning 200 anyway"}, "/v1"),
    ],
)
def test_what_only_the_user_can_mend_is_fatal(answer, fix):
    failure = outcome(answer, n=2)
    assert isinstance(failure, Fatal)
    assert fix in str(failure)


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (429, "", {"Retry-After": "3"}, 3),
        (503, "", {"Retry-After": "0.25"}, 0.25),
        (429, "", {"Retry-After": "3", "retry-after-ms": "120"}, 0.12),
        (
            529,
            "",
            {"Retry-After": "Wed, 21 Oct 2015 07:28:09 GMT", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"},
            9,
        ),
        (429, "", {"Retry-After": "Wed, 21 Oct 2015 07:28:09 GMT"}, 0),
        (429, "Your quota is low", {"Retry-After": "nan"}, None),
        (429, "Please try again in 1m2.5s.", {}, 62.5),
        (429, "Please try again in 20ms.", {}, 0.02),
        (429, "Please retry after 6 seconds.", {}, 6),
        (402, "Calls in flight hold your credit", {"Retry-After": "2"}, 2),
        (500, "Context size has been exceeded.", {}, None),
    ],
)
def test_a_busy_server_is_waited_for(status, message, headers, wait):
    failure = outcome(error(status, message, headers))
    assert (type(failure), failure.wait, failure.pushback) == (Transient, wait, True)


@pytest.mark.parametrize(
    "answer",
    [
        web.Response(status=502, text="<html>\x1b[2J\nBad Gateway</html>"),
        web.Response(text="<html>Welcome</html>"),
        web.Response(text='{"choices": [{"message": {"content": "The context window and temperature'),
        web.Response(body=b"\xff" + b"[" * 9),
        web.Response(text="[" * 100_000),
        error(200, "Upstream failed", code=502),
        error(500, "Traceback: sample(temperature)"),
        {"choices": []},
        {"choices": [{}]},
        choice("half", "error"),
    ],
)
def test_a_broken_answer_is_tried_again(answer):
    failure = outcome(answer, n=2, temperature=0.5)
    assert isinstance(failure, Transient)
    assert str(failure).isprintable()


def test_one_odd_request_does_not_stop_a_run_that_works():
    with serving(lambda body: error(400, "Odd") if prompt_of(body) == "odd" else "a") as client:
        assert [type(client.ask(text)) for text in ("odd", "hi", "odd")] == [Fatal, Response, Transient]


# Connections


def test_the_deadline_holds_while_bytes_trickle():
    async def trickle():
        while True:
            yield b"\n"
            await asyncio.sleep(0.01)

    with serving(lambda body: web.Response(body=trickle()), timeout=0.1) as client:
        failure = client.ask()
    assert (type(failure), failure.billed) == (Transient, True)
    assert "timeout" in str(failure)


def test_an_endless_reply_is_refused(monkeypatch):
    monkeypatch.setattr(transport, "_LARGEST_BODY", 1000)
    assert isinstance(outcome("a" * 2000), Transient)


def test_a_server_that_was_never_there_is_fatal(dead_url):
    with connect(f"m@{dead_url}") as client:
        failure = client.ask()
    assert isinstance(failure, Fatal)
    assert dead_url in str(failure)


def test_a_server_that_went_away_may_come_back():
    with Server(lambda body: "a") as server, connect(server.model) as client:
        assert isinstance(client.ask(), Response)
        server.stop()
        assert [type(client.ask()) for _ in range(2)] == [Transient, Transient]


def test_calls_are_spread_and_a_dead_server_is_skipped(dead_url):
    with (
        Server(lambda body: "a") as first,
        Server(lambda body: "b") as second,
        connect("m", urls=[dead_url, first.url, second.url]) as client,
    ):
        assert isinstance(client.ask(), Transient)
        assert {type(result) for result in client.together(10)} == {Response}
    assert (len(first.requests), len(second.requests)) == (5, 5)


def test_there_is_no_limit_on_calls_at_once():
    barrier = asyncio.Barrier(120)

    async def handler(body):
        await barrier.wait()
        return completion(body, "a")

    with serving(handler, timeout=30) as client:
        assert {type(result) for result in client.together(120)} == {Response}


def test_a_proxy_is_used_except_for_loopback(monkeypatch):
    with Server(lambda body: "proxied") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "unrelated.invalid")
        assert outcome("direct").replies == (Reply("direct"),)
        monkeypatch.setattr(access, "is_loopback", lambda url: False)
        assert outcome("direct").replies == (Reply("proxied"),)


# Keys


@pytest.mark.parametrize("prefix", ["", "openai:"])
def test_a_providers_key_goes_to_no_other_address(monkeypatch, prefix):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving(lambda body: "a", prefix) as client:
        client.ask()
    assert "Authorization" not in client.server.headers[0]


def test_a_redirect_is_not_followed():
    with Server(lambda body: "a") as other:
        failure = outcome(web.Response(status=307, headers={"Location": f"{other.url}/chat/completions"}))
    assert isinstance(failure, Fatal)
    assert not other.requests


@pytest.mark.parametrize(
    "answer",
    [
        error(401, f"Incorrect API key provided: {KEY}."),
        error(401, "Incorrect API key provided: sk-proj-Zq81****90Rb."),
        error(500, f"{'x ' * 140}Bearer%20{KEY[:-1]}"),
        web.Response(status=502, text=f"Authorization: Bearer {KEY}"),
        f"Your key {KEY} has expired",
    ],
)
def test_an_echoed_key_is_never_repeated(monkeypatch, answer):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    with serving(lambda body: answer, api_key_env="MY_KEY") as client:
        shown = repr([client.ask(), client.backend.name, client.backend.identity])
    assert client.server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert "[key]" in shown
    assert "Zq81" not in shown
