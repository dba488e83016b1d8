import asyncio
import datetime
import subprocess
import sys

import pytest

from burnish.core.errors import InputError
from burnish.providers import open_endpoint
from burnish.providers.remote.routes import find_route, is_own_machine, variables_sent
from burnish.task.model_spec import ModelSpec

HERE, THERE = "http://localhost:8000/v1", "https://gpu.example/v1"


def opened(model, **settings):
    return open_endpoint(ModelSpec(model=model, **settings))


@pytest.mark.parametrize(
    ("written", "model", "url", "key"),
    [
        ("openai:ft:gpt-4o:acme::x", "ft:gpt-4o:acme::x", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        (" Groq: llama ", "llama", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
        ("openrouter:@preset/mine", "@preset/mine", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("ollama:llama3:8b", "llama3:8b", "http://localhost:11434/v1", None),
        (f"llama3:8b@{HERE}/", "llama3:8b", HERE, None),
        (f"@cf/meta/llama@{HERE}/chat/completions", "@cf/meta/llama", HERE, None),
        (f"openai:gpt-4o@{THERE}", "gpt-4o", THERE, None),
        ("m@http://[::1]:8000/v1", "m", "http://[::1]:8000/v1", None),
    ],
)
def test_names_are_read(written, model, url, key):
    route = find_route(ModelSpec(model=written))
    assert (route.model, route.urls, route.key_env) == (model, (url,), key)


@pytest.mark.parametrize("path", ["", "/", "/openai/v1/", "/openai/deployments/d/chat?api-version=1"])
def test_azure_takes_its_address_from_the_environment(monkeypatch, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"https://openai-east.example{path}")
    assert find_route(ModelSpec(model="azure:d")).urls == ("https://openai-east.example/openai/v1",)
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT")
    with pytest.raises(InputError, match="AZURE_OPENAI_ENDPOINT"):
        opened("azure:d")


@pytest.mark.parametrize(
    ("model", "hint"),
    [
        ("gpt-4o", "'openai:gpt-4o'"),
        ("claude-haiku-4-5", "'anthropic:claude-haiku-4-5'"),
        ("openai/gpt-4o", "'openai:gpt-4o'"),
        ("Qwen/Qwen3-4B", "'local:Qwen/Qwen3-4B'"),
        ("llama3:8b", "'ollama:llama3:8b'"),
        ("opnai:gpt-4o", "Did you mean 'openai'"),
        ("google:gemini-2.5-pro", "Did you mean 'gemini'"),
        ("openai:", "no name"),
        ("m@localhost:8000/v1", "NAME@http"),
        ("m@http://host:port/v1", "not valid"),
        ("m@http://[::1/v1", "not valid"),
        ("m@http:///v1", "not valid"),
    ],
)
def test_a_bad_name_gets_a_suggestion(model, hint):
    with pytest.raises(InputError, match=hint):
        opened(model)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "m@https://me:hunter2@gpu.example/v1"},
        {"model": "m@https://gpu.example/v1?key=hunter2"},
        {"model": "m", "urls": ["https://hunter2@gpu.example/v1"]},
        {"model": "https://me:hunter2@gpu.example/v1"},
        {"model": "m@me:hunter2@gpu.example"},
        {"model": f"m@{THERE}", "api_key_env": "sk-hunter2"},
        {"model": f"m@{THERE}", "api_key_env": "gsk_hunter2" + "a1B2" * 10},
    ],
)
def test_credentials_in_settings_are_refused_and_not_repeated(settings):
    with pytest.raises(InputError) as raised:
        opened(**settings)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("extra", [{"n": 9}, {"max_tokens": 9}, {"stream": True}, {"day": datetime.date.min}])
def test_extra_cannot_break_the_request(extra):
    with pytest.raises(InputError, match="extra"):
        opened("openai:gpt-4o", extra=extra)


@pytest.mark.parametrize("key", ["", " ", "sk-one\ntwo", "“sk-one”"])
def test_a_key_is_needed_only_to_start(monkeypatch, key):
    monkeypatch.setenv("GROQ_API_KEY", key)
    backend = opened("groq:llama")
    with pytest.raises(InputError, match="GROQ_API_KEY"):
        asyncio.run(backend.start())
    asyncio.run(backend.close())


def test_identity_covers_what_decides_replies():
    different = [
        opened("openai:a"),
        opened("openai:b"),
        opened("groq:a"),
        opened(f"a@{HERE}"),
        opened(f"a@{THERE}"),
        opened("openai:a", api="completion"),
        opened("openai:a", extra={"reasoning_effort": "low"}),
    ]
    assert len({backend.identity for backend in different}) == len(different)
    assert opened("a", urls=[HERE, THERE]).identity == opened("a", urls=[THERE, HERE], timeout=5).identity


def test_every_served_model_gets_room_to_reason():
    assert {opened(model).max_tokens for model in ("openai:a", "ollama:a", f"a@{THERE}")} == {32_768}


@pytest.mark.parametrize(
    ("settings", "own", "elsewhere"),
    [
        ({"model": "openai:a"}, False, False),
        ({"model": "openai:a", "api_key_env": "OPENAI_API_KEY"}, False, False),
        ({"model": "openai:a", "api_key_env": "AWS_SECRET"}, False, True),
        ({"model": "openai:a", "urls": [THERE]}, False, False),
        ({"model": "openai:a", "urls": [THERE], "api_key_env": "OPENAI_API_KEY"}, False, True),
        ({"model": "ollama:a"}, True, False),
        ({"model": f"a@{HERE}", "api_key_env": "KEY"}, True, True),
        ({"model": f"a@{HERE}", "urls": [THERE]}, False, False),
        ({"model": "a", "urls": ["http://127.0.0.2/v1", "http://[::1]/v1"]}, True, False),
        ({"model": "a@http://localhost.example/v1"}, False, False),
        ({"model": "a@http://127.0.0.1.example/v1"}, False, False),
    ],
)
def test_what_a_spec_entrusts_to_whom(settings, own, elsewhere):
    spec = ModelSpec(**settings)
    assert (is_own_machine(spec), bool(variables_sent(spec))) == (own, elsewhere)


def test_opening_imports_no_heavy_library():
    script = (
        "import sys; from burnish.providers import *; open_endpoint(ModelSpec(model='openai:a'));"
        "assert not {'aiohttp', 'genai_prices', 'openai', 'httpx2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
