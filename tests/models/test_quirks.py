"""What single providers do otherwise than the rest, through Chat Completions on loopback."""

import json
import math
import ssl
from pathlib import Path

import pytest
import world
from aiohttp import web
from server import Server, completion, error, prompt_of

import burnish
from burnish.core.events import Notice
from burnish.providers import open_endpoint
from burnish.providers.compatible.embeddings import Embeddings
from burnish.providers.remote.routes import find_route
from burnish.providers.remote.schemas import can_be_strict
from burnish.runtime.limiter import Limiter
from burnish.task.model_spec import ModelSpec

ROWS = world.rows(20)
SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}


def right(body):
    return ("even", "odd")[int(prompt_of(body).split()[-1]) % 2]


@pytest.fixture
def server():
    with Server(right) as running:
        yield running


def evaluate(model, rows=ROWS, **settings):
    """The result, and all that was said."""
    events = []
    result = burnish.evaluate(world.SEED, rows, model=model, on_event=events.append, **settings)
    return result, " ".join(event.text for event in events if isinstance(event, Notice))


@pytest.mark.parametrize(
    ("model", "variable", "value", "url"),
    [
        ("openai:m", "OPENAI_BASE_URL", "https://gateway.example/v1/", "https://gateway.example/v1"),
        ("anthropic:m", "ANTHROPIC_BASE_URL", "https://gateway.example/a", "https://gateway.example/a/v1"),
        ("groq:m", "GROQ_BASE_URL", "https://gateway.example", "https://gateway.example/openai/v1"),
        ("ollama:m", "OLLAMA_HOST", "gpu.example", "http://gpu.example:11434/v1"),
        ("ollama:m", "OLLAMA_HOST", ":9000", "http://localhost:9000/v1"),
    ],
)
def test_the_sdks_variables_give_the_address(monkeypatch, model, variable, value, url):
    public = open_endpoint(ModelSpec(model=model)).identity
    monkeypatch.setenv(variable, value)
    assert find_route(ModelSpec(model=model)).urls == (url,)
    assert open_endpoint(ModelSpec(model=model)).identity != public


def test_a_header_takes_its_secret_from_the_environment_and_needs_trust(server, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "open-sesame-0123456789")
    task = {"prompt": world.SEED, "data": world.write_rows(records=ROWS)}
    task["model"] = {"model": server.model, "headers": {"X-Auth": "${GATEWAY_KEY}"}}
    Path("task.yaml").write_text(json.dumps(task))
    with pytest.raises(burnish.InputError, match=r"send \$GATEWAY_KEY to"):
        burnish.evaluate(task="task.yaml")
    burnish.optimize(task="task.yaml", trust=True, budget_calls=20, out="run")
    assert {headers["X-Auth"] for headers in server.headers} == {"open-sesame-0123456789"}
    assert not any(b"sesame" in file.read_bytes() for file in Path("run").glob("*.*"))


def test_a_secret_written_into_a_header_is_refused_and_not_repeated(server):
    with pytest.raises(burnish.InputError, match="environment variable") as raised:
        evaluate({"model": server.model, "headers": {"Authorization": "Bearer hunter2"}})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("prefix", ["xai:", ""])
def test_reasoning_that_no_cap_bounds_stays_inside_the_budget(server, prefix):
    def handler(body):
        usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 1011}
        return completion(body, right(body)) | {
            "usage": usage | {"completion_tokens_details": {"reasoning_tokens": 1000}}
        }

    server.handler = handler
    settings = {"max_tokens": 16, "price": {"input": 3, "output": 15}, "budget_usd": 0.1}
    result, _ = evaluate(prefix + server.model, world.rows(100), **settings)
    assert result.score == 1
    assert 0.07 < len(server.requests) * (10 * 3 + 1001 * 15) / 1e6 == pytest.approx(result.usage.usd)
    assert result.usage.usd <= 0.1


def test_xais_own_charge_is_the_cost(server):
    usage = {"prompt_tokens": 10, "completion_tokens": 1, "cost_in_usd_ticks": 25_000_000}
    server.handler = lambda body: completion(body, right(body)) | {"usage": usage}
    assert evaluate(f"xai:{server.model}")[0].usage.usd == pytest.approx(20 * 0.0025)


def test_a_reply_that_groq_finds_off_schema_is_that_rows_wrong_answer(server):
    off = error(400, "Failed to validate JSON.", code="json_validate_failed")
    server.handler = lambda body: off if prompt_of(body).endswith(" 7") else right(body)
    result, _ = evaluate(f"groq:{server.model}", response_schema=SCHEMA, metric="label")
    assert (result.score, result.rows, len(server.requests)) == (0.95, 20, 20)


@pytest.mark.parametrize("prefix", ["deepseek:", ""])
def test_a_server_with_only_json_mode_gets_the_schema_in_words(server, prefix):
    def handler(body):
        if body["response_format"] != {"type": "json_object"}:
            return error(400, "This response_format type is unavailable now")
        assert json.dumps(SCHEMA) in prompt_of(body) and "JSON" in prompt_of(body)
        return right(body)

    server.handler = handler
    result, said = evaluate(prefix + server.model, response_schema=SCHEMA, metric="label")
    assert result.score == 1 and "enforces no schema" in said


@pytest.mark.parametrize(
    "change",
    [
        {"required": []},
        {"type": "array", "items": SCHEMA},
        {"properties": {"a": {"type": ["object", "null"], "properties": {}}}},
        {"properties": {"a": {"oneOf": [{"type": "string"}]}}},
        {"properties": {"a": {"type": "array", "items": {"type": "string"}, "uniqueItems": True}}},
        {"properties": {"a": {"type": "string", "enum": list(map(str, range(1001)))}}},
        {"$defs": {"inner": {"type": "object"}}},
    ],
)
def test_strict_is_asked_for_only_where_it_is_allowed(change):
    assert can_be_strict(SCHEMA) and not can_be_strict(SCHEMA | change)


def test_anthropics_openai_style_address_is_not_left_to_ignore_a_schema(server):
    with pytest.raises(burnish.RunStopped, match="api: native"):
        evaluate(
            {"model": f"anthropic:{server.model}", "api": "chat"}, response_schema=SCHEMA, metric="label"
        )
    assert server.requests == []


def test_a_server_is_not_assumed_to_repeat_at_temperature_0(server):
    server.handler = lambda body: [right(body)] * body.get("n", 1)
    result, _ = evaluate(server.model, ROWS[:2], temperature=0, samples=3, cache=True)
    assert [len(answer.outputs) for answer in result.answers.values()] == [3, 3]
    evaluate(server.model, ROWS[:2], temperature=0, samples=3, cache=True, seed=1)
    assert len(server.requests) == 4


def test_azure_is_paced_by_the_cap_that_it_counts(server, monkeypatch):
    charged = []
    monkeypatch.setattr(Limiter, "charge", lambda self, tokens: charged.append(tokens))
    evaluate({"model": f"azure:{server.model}", "tokens_per_minute": 1e9}, ROWS[:4])
    assert charged == [body["max_completion_tokens"] for body in server.requests] == [2048] * 4


def test_openrouter_is_held_to_one_host_through_a_resume(server):
    def handler(body):
        [host] = body["provider"].get("order") or [f"Host {len(server.requests)}"]
        return completion(body, world.handler(body)) | {"provider": host}

    server.handler = handler
    burnish.optimize(
        world.SEED, world.rows(60), model=f"openrouter:{server.model}", budget_calls=30, out="run"
    )
    before = len(server.requests)
    burnish.resume("run", budget_calls=90)
    assert len(server.requests) > before
    assert all(
        body["provider"] == {"order": ["Host 1"], "allow_fallbacks": False} for body in server.requests[1:]
    )


@pytest.mark.parametrize("prefix", ["xai:", "together:"])
def test_token_probabilities_are_asked_for_in_each_providers_way(server, prefix):
    def handler(body):
        weights = {right(body): math.log(0.6), "The": math.log(0.3)}
        if prefix == "together:":
            assert body["logprobs"] == 20 and "top_logprobs" not in body
            logprobs = {"top_logprobs": weights}
        else:
            assert body["top_logprobs"] == 8
            top = [{"token": token, "logprob": weight} for token, weight in weights.items()]
            logprobs = {"content": [{"top_logprobs": top}]}
        reply = completion(body, "The", "length")
        reply["choices"][0]["logprobs"] = logprobs
        return reply

    server.handler = handler
    assert evaluate(prefix + server.model, answer_from="probability")[0].score == 1


@pytest.mark.parametrize("token", ["", "The"])
def test_answers_from_probabilities_that_never_come_stop_the_run_with_the_cause(server, token):
    server.handler = lambda body: completion(body, token, "length")
    with pytest.raises(burnish.RunStopped, match=r"no token probabilities.*--answer-from"):
        evaluate(server.model, answer_from="probability")


@pytest.mark.parametrize("model", ["m", "anthropic:m"])
def test_a_certificate_is_trusted_by_the_sdks_variable_and_else_named_as_the_cause(monkeypatch, model):
    trustme = pytest.importorskip("trustme")
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Server(right, tls=context) as server:
        with pytest.raises(burnish.RunStopped, match=r"certificate .* is not trusted.*SSL_CERT_FILE"):
            evaluate(f"{model}@{server.url}")
        authority.cert_pem.write_to_path("authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
        assert evaluate(f"{model}@{server.url}")[0].score == 1


@pytest.mark.parametrize(
    ("refusal", "said"),
    [
        (error(401, "Who?"), "wants a key"),
        (error(400, "Odd"), "refused the request"),
        (error(404), "does not serve"),
    ],
)
def test_an_encoders_error_stops_the_run_with_its_cause(server, refusal, said):
    status, text = refusal.status, refusal.text
    server.handler = lambda body: (
        web.Response(status=status, text=text) if "input" in body else world.handler(body)
    )
    with pytest.raises(burnish.RunStopped, match=said):
        burnish.evaluate("{question}", world.questions(3), model=server.model, encoder=f"e@{server.url}")


def test_an_encoder_that_is_busy_is_waited_for(server):
    failures = [error(429, "Slow down"), error(500, "Oops")]

    def handler(body):
        if "input" not in body:
            return world.handler(body)
        return failures.pop() if failures else world.vectors(body)

    server.handler = handler
    result = burnish.evaluate("{question}", world.questions(3), model=server.model, encoder=f"e@{server.url}")
    assert (result.rows, result.entropy, failures) == (3, 0, [])


def test_an_embedding_model_has_a_price():
    assert Embeddings(ModelSpec(model="openai:text-embedding-3-small")).price(1000, 1) > 0
