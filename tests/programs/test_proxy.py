"""The proxy, through the official SDKs."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import wraps

import anthropic
import httpx2
import openai
import pytest
from pydantic import BaseModel

from burnish.core.messages import Image, Message, Reply, ToolCall, ToolResult
from burnish.core.traces import Step
from burnish.core.usage import Usage
from burnish.programs.call import Call, CallRefused
from burnish.programs.proxy import serve
from burnish.programs.proxy.embeddings import EmbeddingCall, Vectors

PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "weather", "description": "Today's weather.", "parameters": PARAMETERS}
TOOLS = json.dumps([{"type": "function", "function": FUNCTION}])
CALLS = (
    ToolCall("call_1", "weather", '{"city": "Oslo"}'),
    ToolCall("call_2", "weather", '{"city": "北京"}'),
)
IMAGE = Image("image/png", "AAAA")
HELLO = [{"role": "user", "content": "Hello"}]


class Verdict(BaseModel):
    label: str


class Clients:
    """One turn of a conversation in each format. Each returns the whole reply."""

    def __init__(self, proxy, calls, http):
        self.proxy, self.calls, self.http = proxy, calls, http
        shared = {"http_client": http, "_strict_response_validation": True}
        self.openai = openai.AsyncOpenAI(base_url=proxy.base_url, api_key=proxy.api_key, **shared)
        self.anthropic = anthropic.AsyncAnthropic(base_url=proxy.root, api_key=proxy.api_key, **shared)

    async def chat(self, stream=False, **request):
        request = {"model": "m", "messages": HELLO, **request}
        if not stream:
            return await self.openai.chat.completions.create(**request)
        async with self.openai.chat.completions.stream(
            **request, stream_options={"include_usage": True}
        ) as it:
            return await it.get_final_completion()

    async def responses(self, stream=False, **request):
        request = {"model": "m", "input": "Hello", **request}
        if not stream:
            return await self.openai.responses.create(**request)
        async with self.openai.responses.stream(**request) as events:
            return await events.get_final_response()

    async def messages(self, stream=False, **request):
        request = {"model": "m", "messages": HELLO, "max_tokens": 50, **request}
        if not stream:
            return await self.anthropic.messages.create(**request)
        async with self.anthropic.messages.stream(**request) as events:
            return await events.get_final_message()


@asynccontextmanager
async def served(*replies):
    """A proxy that gives these replies in turn, or raises them."""
    calls = []

    async def answer(call):
        calls.append(call)
        reply = replies[len(calls) - 1]
        if isinstance(reply, Exception):
            raise reply
        return Step(call.messages, reply, Usage(1, 7, 3))

    async def embed(call):
        calls.append(call)
        return Vectors([[len(text), 0.5] for text in call.texts], Usage(1, 7))

    async with serve(answer, embed) as proxy, httpx2.AsyncClient(trust_env=False, verify=False) as http:
        yield Clients(proxy, calls, http)


def synchronous(test):
    return wraps(test)(lambda **arguments: asyncio.run(test(**arguments)))


def check_the_tool_loop(calls):
    """Every format must come to the same two calls."""
    opening = (Message("system", "Be brief."), Message("user", ("Where is this?", IMAGE)))
    results = [Message("tool", (ToolResult(call.id, "Sunny"),)) for call in CALLS]
    assert [call.messages for call in calls] == [
        opening,
        (*opening, Message("assistant", ("I will look.", *CALLS)), *results),
    ]
    assert [(call.tools, call.tool_choice) for call in calls] == [(TOOLS, "weather"), (TOOLS, None)]


TOOL_LOOP = (Reply("I will look.", tool_calls=CALLS), Reply("Sunny\n\ndata: [DONE]"))
streamed_or_not = pytest.mark.parametrize("stream", [False, True])
every_format = pytest.mark.parametrize("api", ["chat", "responses", "messages"])


@streamed_or_not
@synchronous
async def test_a_tool_loop_in_chat_completions(stream):
    content = [
        {"type": "text", "text": "Where is this?"},
        {"type": "image_url", "image_url": {"url": IMAGE.url}},
    ]
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": content}]
    tools = [{"type": "function", "function": {**FUNCTION, "strict": True}}]
    async with served(*TOOL_LOOP) as clients:
        choice = {"type": "function", "function": {"name": "weather"}}
        first = await clients.chat(stream, messages=messages, tools=tools, tool_choice=choice)
        messages.append(first.choices[0].message)
        for call in first.choices[0].message.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": "Sunny"})
        last = await clients.chat(stream, messages=messages, tools=tools, tool_choice="auto")
    check_the_tool_loop(clients.calls)
    assert (first.choices[0].finish_reason, last.choices[0].finish_reason) == ("tool_calls", "stop")
    assert (last.choices[0].message.content, last.usage.total_tokens) == (TOOL_LOOP[1].text, 10)


@streamed_or_not
@pytest.mark.parametrize("history", ["sent again", "previous_response_id", "item_reference"])
@synchronous
async def test_a_tool_loop_in_responses(stream, history):
    content = [
        {"type": "input_text", "text": "Where is this?"},
        {"type": "input_image", "image_url": IMAGE.url},
    ]
    items = [{"role": "user", "content": content}]
    request = {"instructions": "Be brief.", "tools": [{"type": "function", **FUNCTION}]}
    async with served(*TOOL_LOOP) as clients:
        choice = {"type": "function", "name": "weather"}
        first = await clients.responses(stream, input=items, tool_choice=choice, **request)
        if history == "previous_response_id":
            items, request[history] = [], first.id
        else:
            items += [item if history == "sent again" else {"id": item.id} for item in first.output]
        for call in first.output[1:]:
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": "Sunny"})
        last = await clients.responses(stream, input=items, **request)
    check_the_tool_loop(clients.calls)
    assert (last.output_text, last.usage.total_tokens) == (TOOL_LOOP[1].text, 10)


@streamed_or_not
@synchronous
async def test_a_tool_loop_in_messages(stream):
    source = {"type": "base64", "media_type": IMAGE.media_type, "data": IMAGE.data}
    content = [{"type": "text", "text": "Where is this?"}, {"type": "image", "source": source}]
    messages = [{"role": "user", "content": content}]
    request = {
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": "weather", "description": FUNCTION["description"], "input_schema": PARAMETERS}],
    }
    async with served(*TOOL_LOOP) as clients:
        choice = {"type": "tool", "name": "weather"}
        first = await clients.messages(stream, messages=messages, tool_choice=choice, **request)
        results = [
            {"type": "tool_result", "tool_use_id": use.id, "content": "Sunny"} for use in first.content[1:]
        ]
        messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
        last = await clients.messages(stream, messages=messages, **request)
    check_the_tool_loop(clients.calls)
    assert (first.stop_reason, last.stop_reason) == ("tool_use", "end_turn")
    assert (last.content[0].text, last.usage.input_tokens, last.usage.output_tokens) == (
        TOOL_LOOP[1].text,
        7,
        3,
    )


@synchronous
async def test_schemas_are_passed_on_and_replies_parse():
    async with served(*[Reply('{"label": "spam"}')] * 3) as clients:
        chat = await clients.openai.chat.completions.parse(model="m", messages=HELLO, response_format=Verdict)
        response = await clients.openai.responses.parse(model="m", input="Hello", text_format=Verdict)
        message = await clients.anthropic.messages.parse(
            model="m", messages=HELLO, max_tokens=9, output_format=Verdict
        )
    assert [chat.choices[0].message.parsed, response.output_parsed, message.parsed_output] == [
        Verdict(label="spam")
    ] * 3
    assert [json.loads(call.schema)["required"] for call in clients.calls] == [["label"]] * 3


@synchronous
async def test_settings_are_passed_on():
    sampling = {"temperature": 0, "top_p": 0.5}
    async with served(*[Reply("Hi")] * 3) as clients:
        await clients.chat(stop="END", max_completion_tokens=50, reasoning_effort="low", **sampling)
        await clients.messages(stop_sequences=["END"], output_config={"effort": "low"}, extra_body=sampling)
        await clients.responses(max_output_tokens=50, reasoning={"effort": "low"}, **sampling)
    shared = {"messages": (Message("user", "Hello"),), "max_tokens": 50, "reasoning": "low", **sampling}
    assert clients.calls == [Call(stop=("END",), **shared)] * 2 + [Call(**shared)]


@streamed_or_not
@synchronous
async def test_each_sample_is_a_call(stream):
    async with served(Reply("a"), Reply("b")) as clients:
        completion = await clients.chat(stream, n=2)
    assert [choice.message.content for choice in completion.choices] == ["a", "b"]
    assert completion.usage.completion_tokens == 6


@synchronous
async def test_a_cut_reply_and_a_refusal_are_marked():
    async with served(*[Reply("Once", "truncated"), Reply("No.", "refused")] * 3) as clients:
        assert (await clients.chat()).choices[0].finish_reason == "length"
        assert (await clients.chat(True)).choices[0].message.refusal == "No."
        assert (await clients.responses()).incomplete_details.reason == "max_output_tokens"
        assert (await clients.responses(True)).output[0].content[0].refusal == "No."
        assert (await clients.messages()).stop_reason == "max_tokens"
        assert (await clients.messages(True)).stop_reason == "refusal"


@every_format
@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        (CallRefused("The budget is spent."), "The budget is spent"),
        (Reply("It is down.", "failed"), "It is down"),
        (Reply("Too long.", "too_long"), "Too long"),
        (OSError("a private path"), "The burnish run has stopped"),
    ],
)
@synchronous
async def test_an_error_is_not_retried(api, outcome, said):
    async with served(outcome) as clients:
        with pytest.raises((openai.BadRequestError, anthropic.BadRequestError), match=said) as raised:
            await getattr(clients, api)(stream=True)
    assert len(clients.calls) == 1
    assert ("context_length_exceeded" in raised.value.response.text) == (said == "Too long")


def user_sends(part):
    return [{"role": "user", "content": [part]}]


@pytest.mark.parametrize(
    ("path", "body", "said"),
    [
        ("chat/completions", {"logprobs": True}, "'logprobs'"),
        ("chat/completions", {"web_search_options": {}}, "'web_search'"),
        ("chat/completions", {"n": 1000}, "at most 128"),
        ("chat/completions", {"messages": user_sends({"type": "input_audio"})}, "'input_audio'"),
        (
            "chat/completions",
            {"messages": user_sends({"type": "image_url", "image_url": {"url": "a"}})},
            "base64",
        ),
        ("chat/completions", {"messages": [{"content": "Hi"}]}, "lacks the field 'role'"),
        ("chat/completions", {"messages": [{"role": "king"}]}, "'king' is not a role"),
        ("chat/completions", {"messages": []}, "no messages"),
        ("chat/completions", {"temperature": "hot"}, "'hot' is not a number"),
        ("responses", {"tools": [{"type": "file_search"}]}, "'file_search'"),
        ("responses", {"previous_response_id": "resp_1"}, "not from this run"),
        ("responses", {"prompt": {"id": "stored"}}, "'prompt'"),
        ("responses", {"input": [7]}, "malformed"),
        ("messages", {"tools": [{"type": "web_search_20250305"}]}, "'web_search_20250305'"),
        ("messages", {"messages": user_sends({"type": "document"})}, "'document'"),
        ("embeddings", {"model": "e", "input": [[1, 2]]}, "check_embedding_ctx_length"),
        ("embeddings", {"model": "e@http://127.0.0.1/v1"}, "not a model's name"),
        ("audio/speech", {}, "POST /audio/speech"),
    ],
)
@synchronous
async def test_what_cannot_be_honoured_is_named(path, body, said):
    async with served() as clients:
        body = {"messages": HELLO, "input": "Hello", **body}
        response = await clients.http.post(f"{clients.proxy.base_url}/{path}", json=body)
    assert (response.status_code, clients.calls) == (400, [])
    assert said in response.json()["error"]["message"]


@pytest.mark.parametrize("sent", [b"", b"[]", b"\xff", b"[" * 10**6], ids=len)
@synchronous
async def test_a_body_that_is_no_json_object_is_refused(sent):
    async with served() as clients:
        response = await clients.http.post(f"{clients.proxy.base_url}/responses", content=sent)
    assert response.status_code == 400


@synchronous
async def test_a_large_request_and_half_an_emoji_are_taken():
    sent = json.dumps({"input": "x" * 3 * 2**20 + "\ud83d"})
    async with served(Reply("Hi")) as clients:
        await clients.http.post(f"{clients.proxy.base_url}/responses", content=sent)
    assert clients.calls[0].messages[0].text[-2:] == "x?"


@pytest.mark.parametrize("encoding", [openai.omit, "float"])
@synchronous
async def test_texts_are_embedded(encoding):
    async with served() as clients:
        client = openai.AsyncOpenAI(base_url=clients.proxy.base_url, api_key="any", http_client=clients.http)
        reply = await client.embeddings.create(
            model="e", input=["a", "bb"], dimensions=2, encoding_format=encoding
        )
    assert [each.embedding for each in reply.data] == [[1, 0.5], [2, 0.5]]
    assert clients.calls == [EmbeddingCall("e", ("a", "bb"), 2)]


@synchronous
async def test_both_sdks_can_list_models():
    async with served() as clients:
        assert [model.id async for model in clients.openai.models.list()] == ["burnish"]
        assert [model.id async for model in clients.anthropic.models.list()] == ["burnish"]
        assert (await clients.openai.models.retrieve("gpt-5")).id == "gpt-5"


@synchronous
async def test_a_stranger_is_refused():
    async with served() as ours, served() as other:
        address, secret = ours.proxy.root.rsplit("/", 1)
        others_secret = other.proxy.root.rsplit("/", 1)[1]
        assert address.startswith("http://127.0.0.1:")
        for start in ("", "/é", f"/{others_secret}", f"/{secret[:-1]}"):
            headers = {"Authorization": f"Bearer {ours.proxy.api_key}"}
            response = await ours.http.post(
                f"{address}{start}/v1/responses", json={"input": "Hi"}, headers=headers
            )
            assert response.status_code == 401
    assert ours.calls == []


@synchronous
async def test_the_end_does_not_wait_for_a_call_in_flight():
    asked = asyncio.Event()

    async def never(call):
        asked.set()
        await asyncio.Future()

    async with httpx2.AsyncClient(trust_env=False, timeout=None) as http:
        async with serve(never, never) as proxy:
            waiting = asyncio.create_task(http.post(f"{proxy.base_url}/responses", json={"input": "Hi"}))
            await asked.wait()
        with pytest.raises(httpx2.TransportError):
            await waiting


@synchronous
async def test_the_environment_points_both_sdks_at_it(monkeypatch):
    monkeypatch.setenv("no_proxy", "internal.test")
    async with served(Reply("a"), Reply("b")) as clients:
        assert clients.proxy.environment["NO_PROXY"] == "internal.test,127.0.0.1"
        for name, value in clients.proxy.environment.items():
            monkeypatch.setenv(name, value)
        clients.openai = openai.AsyncOpenAI(http_client=clients.http)
        clients.anthropic = anthropic.AsyncAnthropic(http_client=clients.http)
        assert (await clients.responses()).output_text == "a"
        assert (await clients.messages()).content[0].text == "b"
