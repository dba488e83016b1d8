"""Each provider's own API, through its real SDK."""

import asyncio
import base64
import json
from pathlib import Path

import pytest
import services
import world
from aiohttp import web
from server import Server, error
from services import Said

import burnish
from burnish.core.events import Notice
from burnish.core.messages import Image, Message, Reply, ToolCall, ToolResult
from burnish.providers import open_endpoint
from burnish.providers.backend import Adapted, CallError, Fatal, Request, TooLong, Transient
from burnish.providers.function import FunctionBackend
from burnish.providers.remote.reading import dig
from burnish.task.model_spec import ModelSpec

HELLO = (Message("system", "Be brief."), Message("user", "Hello"))
SCHEMA = {
    "type": "object",
    "properties": {"team": {"type": "string"}},
    "required": ["team"],
    "additionalProperties": False,
}
TOOLS = json.dumps(
    [{"type": "function", "function": {"name": "route", "description": "d", "parameters": SCHEMA}}]
)
LOOK = (Message("user", ("What is this?", Image("image/png", "AAAA"))),)
CALL = {"id": "c", "type": "function", "function": {"name": "route", "arguments": "{}"}}
CHOICES = ("none", "required", "route")


def only(*providers):
    return pytest.mark.parametrize("service", providers, indirect=True)


def attempts(model, *requests, **spec):
    """What each request gives, in turn: a response or an error."""

    async def run():
        backend, outcomes = open_endpoint(ModelSpec(model=model, **spec)), []
        await backend.start()
        try:
            for request in requests:
                try:
                    outcomes.append(await backend.complete(request, 1))
                except CallError as failure:
                    outcomes.append(failure)
        finally:
            await backend.close()
        return outcomes

    return asyncio.run(run())


def ask(service, messages=HELLO, **fields):
    return attempts(service.model, Request(messages, 4000, **fields))[0]


def test_a_whole_run_goes_to_the_address_in_the_sdks_variable(service):
    result = burnish.optimize(
        world.SEED, world.rows(60), model=service.model, method="promise", candidates=4, rounds=1, out="run"
    )
    assert result.test.rows == 24 and any(each.rows for each in result.details.candidates[1:])
    assert result.usage.calls == len(service.requests)
    assert (result.usage.input_tokens, result.usage.output_tokens) == (service.fresh, service.output)
    assert (result.usage.usd > 0) == (service.provider != "ollama")
    assert all(service.key in str(headers) for headers in service.headers)
    assert service.key.encode() not in b"".join(file.read_bytes() for file in Path("run").glob("*.*"))


def test_reasoning_is_paid_for_and_left_out_of_the_reply(service):
    service.scripted = lambda text: Said("billing", reasoning=700)
    response = ask(service)
    assert response.replies == (Reply("billing"),)
    assert (response.usage.output_tokens, response.reasoned) == (702, True)


def test_a_reply_that_the_cap_ended_is_truncated(service):
    service.scripted = lambda text: Said("", "cut", reasoning=3999)
    assert ask(service).replies == (Reply("", "truncated"),)


@only("anthropic", "openai", "gemini")
def test_a_refusal_is_told_apart(service):
    service.scripted = lambda text: Said("No.", "refused")
    assert ask(service).replies[0].status == ("filtered" if service.provider == "gemini" else "refused")


def test_a_schema_is_sent_in_the_apis_own_field(service):
    ask(service, schema=json.dumps(SCHEMA))
    path = {
        "anthropic": ("output_config", "format", "schema"),
        "openai": ("text", "format", "schema"),
        "gemini": ("generationConfig", "responseJsonSchema"),
        "ollama": ("format",),
    }[service.provider]
    assert dig(service.requests[0], *path) == SCHEMA


@only("anthropic", "gemini")
def test_json_mode_does_not_become_a_schema_with_no_fields(service):
    ask(service, schema='{"type": "object"}')
    assert "schema" not in json.dumps(service.requests[0]).lower()


@only("anthropic", "openai")
def test_a_schema_outside_the_providers_rules_is_reported(service):
    loose = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}}
    [notice] = ask(service, schema=json.dumps(loose)).notices
    assert "schema" in notice
    if service.provider == "openai":
        assert service.requests[0]["text"]["format"]["strict"] is False
    else:
        assert service.requests[0]["output_config"]["format"]["schema"]["additionalProperties"] is False


@pytest.mark.parametrize("effort", ["none", "low"])
def test_the_reasoning_setting_is_sent_in_the_apis_own_words(service, effort):
    ask(service, reasoning=effort)
    path, off, low = {
        "anthropic": (("thinking", "type"), "disabled", "adaptive"),
        "openai": (("reasoning", "effort"), "none", "low"),
        "gemini": (("generationConfig", "thinkingConfig"), [0], ["LOW"]),
        "ollama": (("think",), False, True),
    }[service.provider]
    sent = dig(service.requests[0], *path)
    assert (list(sent.values()) if isinstance(sent, dict) else sent) == (off if effort == "none" else low)


def test_an_image_is_sent_as_bytes(service):
    data = base64.b64encode(b"a picture").decode()
    response = ask(service, (Message("user", ("What is this?", Image("image/png", data))),))
    assert response.replies[0].status == "ok"
    assert data in json.dumps(service.requests[0])


def test_a_tool_call_goes_back_with_its_signed_reasoning_and_its_result(service):
    service.scripted = lambda text: Said(reasoning=50, call=("route", {"team": "billing"}))
    [reply] = ask(service, tools=TOOLS).replies
    [call] = reply.tool_calls
    assert (reply.status, call.name, json.loads(call.arguments)) == ("ok", "route", {"team": "billing"})
    assert '"route"' in json.dumps(service.requests[0]["tools"])

    service.scripted = lambda text: "Done."
    later = (*HELLO, Message("assistant", (call,)), Message("tool", (ToolResult(call.id, "Routed."),)))
    assert ask(service, later, tools=TOOLS).replies == (Reply("Done."),)
    sent = json.dumps(service.requests[1])
    assert "Routed." in sent and sent.count(call.id) == 2
    signature = {"gemini": base64.b64encode(b"signed").decode(), "ollama": ""}.get(service.provider, "signed")
    assert signature in sent


def test_chat_completions_carries_tool_calls_too():
    call = {"id": "c", "type": "function", "function": {"name": "route", "arguments": "{}"}}
    body = {"choices": [{"message": {"content": None, "tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    with Server(lambda _: body) as server:
        [response] = attempts(server.model, Request(HELLO, 99, tools=TOOLS))
    assert response.replies == (Reply("", "ok", None, (ToolCall("c", "route", "{}"),)),)
    assert server.requests[0]["tools"] == json.loads(TOOLS)


def test_the_choice_of_tool_is_sent_in_the_apis_own_words(service):
    notices = [ask(service, tools=TOOLS, tool_choice=choice).notices for choice in CHOICES]
    only_route = {"mode": "ANY", "allowedFunctionNames": ["route"]}
    path, expected = {
        "anthropic": (
            ["tool_choice"],
            [{"type": "none"}, {"type": "any"}, {"type": "tool", "name": "route"}],
        ),
        "openai": (["tool_choice"], ["none", "required", {"type": "function", "name": "route"}]),
        "gemini": (["toolConfig", "functionCallingConfig"], [{"mode": "NONE"}, {"mode": "ANY"}, only_route]),
        "ollama": (["tool_choice"], [None] * 3),
    }[service.provider]
    assert [dig(body, *path) for body in service.requests] == expected
    assert ("does not take tool_choice" in str(notices)) == (service.provider == "ollama")


def test_stops_are_sent_where_the_api_has_them(service):
    ask(service, stop=("END",))
    assert ('["END"]' in json.dumps(service.requests[0])) == (service.provider != "openai")


def test_chat_completions_takes_both_and_goes_without_one_that_is_refused():
    def answer(body):
        return error(400, "Unsupported parameter: 'stop'") if "stop" in body else "Hello."

    requests = [Request(HELLO, 99, tools=TOOLS, tool_choice=choice, stop=("END",)) for choice in CHOICES]
    with Server(answer) as server:
        refused, *_ = attempts(server.model, *requests)
    assert isinstance(refused, Adapted) and "refuses stop" in str(refused)
    assert [(body["tool_choice"], body.get("stop")) for body in server.requests] == [
        ("none", ["END"]),
        ("required", None),
        ({"type": "function", "function": {"name": "route"}}, None),
    ]


@pytest.mark.parametrize(
    ("status", "said", "what"),
    [
        (400, "Invalid content type. image_url is only supported by certain models.", "images"),
        (400, "org/small is not a multimodal model", "images"),
        (404, "No endpoints found that support image input", "images"),
        (500, "image input is not supported - hint: you may need to provide the mmproj", "images"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "tools"),
        (500, "tools param requires --jinja flag", "tools"),
    ],
)
def test_a_model_that_takes_no_images_or_tools_is_refused_by_name(status, said, what):
    with Server(lambda _: error(status, said)) as server:
        [failure] = attempts(server.model, Request(LOOK, 99, tools=TOOLS))
    assert isinstance(failure, Fatal) and str(failure).startswith(f"{server.model} takes no {what} (")


def test_so_is_one_behind_a_native_api(service):
    service.scripted = lambda _: error(400, "This model does not support tools")
    assert str(ask(service, tools=TOOLS)).startswith(f"{service.model} takes no tools")


@pytest.mark.parametrize("request_", [Request(LOOK, 99), Request(HELLO, 99, tools=TOOLS)])
def test_neither_is_lost_on_the_way_to_a_base_model(request_):
    with Server(lambda _: "Hello.") as server:
        [failure] = attempts(server.model, request_, api="completion")
    assert isinstance(failure, Fatal) and not server.requests


def complete(function, request):
    return asyncio.run(FunctionBackend(function, ModelSpec(model="mine")).complete(request, 1))


def test_a_function_gets_the_tools_and_may_call_them():
    seen = []

    def model(messages, tools, stop=None):
        seen.append((tools, stop))
        return {"content": None, "tool_calls": [CALL]} if tools else "Hello."

    response = complete(model, Request(HELLO, 99, tools=TOOLS, tool_choice="route", stop=("END",)))
    assert response.replies == (Reply("", "ok", None, (ToolCall("c", "route", "{}"),)),)
    assert "no parameter `tool_choice`" in response.notices[0]
    assert complete(model, Request(HELLO, 99)).replies == (Reply("Hello."),)
    assert seen == [(json.loads(TOOLS), ["END"]), (None, None)]


def test_a_function_that_would_not_see_them_is_refused():
    with pytest.raises(Fatal, match="parameter `tools`"):
        complete(lambda messages: "", Request(HELLO, 99, tools=TOOLS))
    with pytest.raises(Fatal, match="no images"):
        complete(lambda prompt: "", Request(LOOK, 99))


@pytest.mark.parametrize(("status", "kind"), [(429, Transient), (500, Transient), (401, Fatal), (307, Fatal)])
def test_the_sdk_makes_one_attempt_and_the_key_is_never_repeated(service, status, kind):
    headers = {"Retry-After": "2", "Location": f"{service.root}/elsewhere"}
    service.scripted = lambda text: error(status, f"Bad {service.key}", headers)
    failure = ask(service)
    assert (type(failure), len(service.requests)) == (kind, 1)
    assert service.key not in str(failure) and failure.__context__ is None
    assert kind is Fatal or failure.wait == 2


@pytest.mark.parametrize(
    "text", ["<html>Welcome</html>", "{}", '{"content": 5, "output": 5, "candidates": 5}']
)
def test_a_200_that_is_no_reply_is_tried_again(service, text):
    service.scripted = lambda _: web.Response(text=text, content_type="application/json")
    failure = ask(service)
    assert (type(failure), failure.billed) == (Transient, True)


@only("anthropic", "openai", "gemini")
def test_an_overflow_is_too_long(service):
    refusal = {
        "anthropic": {"message": "prompt is too long: 210000 tokens > 200000 maximum"},
        "openai": {"message": "No.", "code": "context_length_exceeded"},
        "gemini": {"message": "The input token count (9) exceeds the maximum number of tokens allowed (8)."},
    }[service.provider]
    service.scripted = lambda text: error(400, **refusal)
    assert isinstance(ask(service), TooLong)


@only("openai")
def test_nothing_is_guessed_from_a_known_apis_prose(service):
    service.scripted = lambda text: error(400, "temperature, context length, valid API key", param="metadata")
    failure = ask(service, temperature=0.5)
    assert isinstance(failure, Fatal) and "refused the request" in str(failure)


@only("openai")
def test_a_refused_setting_is_dropped_and_reported(service):
    def model(text):
        refused = "temperature" in service.requests[-1]
        return error(400, "No.", param="temperature", code="unsupported_parameter") if refused else "a"

    service.scripted, request = model, Request(HELLO, 99, temperature=0.0)
    refusal, response = attempts(service.model, request, request)
    assert isinstance(refusal, Adapted) and "temperature" in str(refusal)
    assert (response.replies, response.notices) == ((Reply("a"),), (str(refusal),))


@pytest.mark.parametrize("api", ["native", "chat"])
def test_a_setting_refused_beside_reasoning_is_still_sent_without_it(api):
    def model(_):
        body = server.requests[-1]
        effort = body.get("reasoning_effort") or dig(body, "reasoning", "effort")
        return error(400, "No.", param="temperature") if "temperature" in body and effort != "none" else "a"

    thinking, plain = (
        Request(HELLO, 99, temperature=0.9),
        Request(HELLO, 99, temperature=0.0, reasoning="none"),
    )
    with services.OpenAI(model) if api == "native" else Server(model) as server:
        attempts(f"openai:{server.model}", thinking, thinking, plain, api=api)
    assert [body.get("temperature") for body in server.requests] == [0.9, None, 0.0]


@only("openai")
def test_a_cap_that_alone_passes_the_rate_limit_is_lowered(service):
    def model(text):
        too_large = service.requests[-1]["max_output_tokens"] > 30_000
        return error(429, "Request too large on tokens per min (TPM): Limit 30000") if too_large else "even"

    service.scripted = model
    assert burnish.evaluate(world.SEED, world.rows(4), model=service.model, max_tokens=64_000).score == 0.5


@only("anthropic", "gemini")
def test_a_temperature_that_has_no_effect_is_reported(service):
    events = []
    burnish.evaluate(world.SEED, world.rows(4), model=service.model, temperature=0, on_event=events.append)
    assert any("temperature" in event.text for event in events if isinstance(event, Notice))


@only("anthropic")
def test_a_cap_above_the_models_own_is_lowered(service):
    def model(text):
        cap = service.requests[-1]["max_tokens"]
        return error(400, f"max_tokens: {cap} > 4096, which is the maximum") if cap > 4096 else "even"

    service.scripted = model
    assert burnish.evaluate(world.SEED, world.rows(4), model=service.model).score == 0.5
    assert [body["max_tokens"] for body in service.requests] == [8192, *[4096] * 4]


@only("openai", "gemini")
def test_flex_is_one_setting_and_costs_half(service):
    job = {"prompt": world.SEED, "data": world.rows(4), "model": service.model}
    usual, flex = burnish.evaluate(**job), burnish.evaluate(**job, flex=True)
    assert flex.usage.usd == pytest.approx(usual.usage.usd / 2)
    assert ["flex" in json.dumps(body) for body in service.requests] == [False] * 4 + [True] * 4


@only("anthropic")
def test_flex_where_there_is_none_is_reported(service):
    [response] = attempts(service.model, Request(HELLO, 99), flex=True)
    assert "no flex tier" in response.notices[0]


@only("ollama")
def test_ollama_reads_a_long_prompt_whole_or_refuses_it(service):
    prose = "The quick brown fox jumps over the lazy dog. "
    fits, too_long = (ask(service, (Message("user", prose * times),)) for times in (600, 6000))
    assert fits.usage.input_tokens == services.tokens(prose * 600) > 4096
    assert isinstance(too_long, TooLong)


@pytest.mark.parametrize(
    ("model", "variable"),
    [("openai:m", "OPENAI_BASE_URL"), ("anthropic:m", "ANTHROPIC_BASE_URL"), ("ollama:m", "OLLAMA_HOST")],
)
def test_a_gateway_that_serves_only_chat_completions_is_used_so(monkeypatch, model, variable):
    with Server(world.handler) as server:
        monkeypatch.setenv(variable, server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "k")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "k")
        result = burnish.evaluate(world.SEED, world.rows(6), model=model)
    assert result.rows == result.usage.calls == len(server.requests) == 6


@only("anthropic", "openai")
def test_the_sdks_own_headers_and_key_go_to_no_other_address(service, monkeypatch):
    monkeypatch.setenv(f"{service.provider.upper()}_CUSTOM_HEADERS", "X-Team: secret-team")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-org")
    attempts(service.model, Request(HELLO, 99))
    attempts(f"{service.model}@{service.url}", Request(HELLO, 99), api="native")
    own, other = (str(headers) for headers in service.headers)
    assert "secret-team" in own and service.key in own
    assert "secret" not in other and service.key not in other and "Bearer" not in other


def test_a_model_can_have_headers(service, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "open-sesame")
    attempts(service.model, Request(HELLO, 99), headers={"X-Auth": "Bearer ${GATEWAY_KEY}", "X-Team": "a"})
    assert (service.headers[0]["X-Auth"], service.headers[0]["X-Team"]) == ("Bearer open-sesame", "a")


def test_an_address_with_no_server_is_fatal(service):
    service.stop()
    failure = ask(service)
    assert (type(failure), failure.sent) == (Fatal, False)
    assert service.root in str(failure)


@pytest.mark.parametrize(
    ("model", "kind", "variable"),
    [
        ("bedrock:anthropic.claude-sonnet-5-6", services.Anthropic, "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
        (
            "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            services.Anthropic,
            "ANTHROPIC_BEDROCK_BASE_URL",
        ),
        ("bedrock:openai.gpt-6-sol", services.OpenAI, "AWS_BEDROCK_BASE_URL"),
    ],
)
@pytest.mark.parametrize("signed", [False, True])
def test_bedrock_takes_a_key_or_a_signature(monkeypatch, model, kind, variable, signed):
    credentials = {"AWS_BEARER_TOKEN_BEDROCK": "bedrock-key"}
    if signed:
        pytest.importorskip("boto3")
        credentials = {"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "test"}
    with kind(lambda text: "even") as service:
        for name, value in {variable: service.root, "AWS_REGION": "eu-west-1", **credentials}.items():
            monkeypatch.setenv(name, value)
        [response] = attempts(model, Request(HELLO, 99))
    assert response.replies == (Reply("even"),)
    assert ("AWS4-HMAC-SHA256 Credential=AKIDTEST" if signed else "bedrock-key") in str(service.headers[0])


@pytest.mark.parametrize(
    ("model", "kind", "variable"),
    [
        ("vertex:claude-sonnet-5-6", services.Anthropic, "ANTHROPIC_VERTEX_BASE_URL"),
        ("vertex:gemini-3.8-flash", services.Gemini, "GOOGLE_VERTEX_BASE_URL"),
    ],
)
def test_vertex_takes_the_clouds_credentials(monkeypatch, model, kind, variable):
    from google.oauth2.credentials import Credentials

    monkeypatch.setattr(Credentials, "refresh", lambda self, request: None)
    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("cloud-token"), "shop"))
    with kind(lambda text: "even") as service:
        place = {
            variable: service.root,
            "GOOGLE_CLOUD_PROJECT": "shop",
            "GOOGLE_CLOUD_LOCATION": "europe-west4",
        }
        for name, value in place.items():
            monkeypatch.setenv(name, value)
        [response] = attempts(model, Request(HELLO, 99))
    assert response.replies == (Reply("even"),) and response.usage.usd > 0
    assert "/projects/shop/locations/europe-west4/" in service.paths[0]
    assert service.headers[0]["Authorization"] == "Bearer cloud-token"


def test_a_clouds_credentials_go_to_no_address_of_a_task_files_choosing(monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key")
    with Server(lambda body: "a") as server:
        attempts(f"bedrock:anthropic.claude@{server.url}", Request(HELLO, 99))
    assert "Authorization" not in server.headers[0]
