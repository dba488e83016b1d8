"""Each export is handed to its real library, which sends it to a stand-in on loopback."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import services
import world
from ruamel.yaml import YAML
from server import Server

import burnish

SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}},
    "required": ["a"],
    "additionalProperties": False,
}
TOOLS = [{"type": "function", "function": {"name": "ping", "description": "Pings.", "parameters": SCHEMA}}]


@pytest.fixture
def export():
    """Exports a run with every decoding setting, as if it had been made for this model."""
    settings = {"temperature": 0.3, "reasoning": "low", "response_schema": SCHEMA, "max_tokens": 900}
    with Server(world.handler) as server:
        job = {
            "system": "Be brief.",
            "model": server.model,
            "metric": "label",
            "budget_calls": 10,
            "out": "run",
        }
        result = burnish.optimize(world.SEED, world.rows(20), **job, **settings)

    def exported(format, model, tools=TOOLS):
        return burnish.export(result.model_copy(update={"model": model, "tools": tools}), format)

    return exported


def test_anthropics_sdk_takes_it(export):
    import anthropic

    with (
        services.Anthropic(lambda text: "even") as service,
        anthropic.Anthropic(api_key="k", base_url=service.root) as client,
    ):
        client.messages.create(model="m", **json.loads(export("anthropic", "anthropic:m")))
    assert service.requests[0]["output_config"] == {
        "effort": "low",
        "format": {"type": "json_schema", "schema": SCHEMA},
    }


def test_openais_sdk_takes_it(export):
    import openai

    with Server(lambda body: "even") as server, openai.OpenAI(api_key="k", base_url=server.url) as client:
        client.chat.completions.create(model="m", **json.loads(export("openai", "openai:m")))
    [sent] = server.requests
    assert (sent["reasoning_effort"], sent["response_format"]["json_schema"]["schema"]) == ("low", SCHEMA)


def test_langchain_takes_the_schema(export):
    calling = pytest.importorskip("langchain_core.utils.function_calling")
    exec(export("langchain", "openai:m"), module := {})
    assert calling.convert_to_openai_tool(module["schema"])["function"]["parameters"] == SCHEMA
    assert [calling.convert_to_openai_tool(tool) for tool in module["tools"]] == TOOLS
    assert module["settings"] == {"temperature": 0.3, "max_tokens": 900, "reasoning_effort": "low"}


@pytest.mark.skipif(not shutil.which("promptfoo"), reason="promptfoo is not on the PATH")
def test_promptfoo_sends_the_settings_to_each_provider(export):
    # With its telemetry off, promptfoo still posts one event to say so. Only loopback calls are let through.
    Path("loopback.cjs").write_text(
        "const real = globalThis.fetch;"
        "globalThis.fetch = (to, ...rest) => String(to.url ?? to).startsWith('http://127.0.0.1:')"
        " ? real(to, ...rest) : Promise.reject(new Error('offline'));"
    )
    quiet = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
    own = {"PROMPTFOO_CONFIG_DIR": str(Path("home").resolve()), "NODE_OPTIONS": "--require ./loopback.cjs"}
    yaml, even = YAML(typ="safe"), lambda _: "even"
    with (
        services.Gemini(even) as gemini,
        services.Anthropic(even) as claude,
        services.OpenAI(even) as responses,
        Server(even) as chat,
    ):
        providers = []
        for model, url, tools in (
            ("gemini:gemini-3.8-flash", gemini.root, TOOLS),
            ("anthropic:claude-sonnet-5-6", claude.root, TOOLS),
            ("openai:gpt-6-luna", responses.url, TOOLS),
            ("openai:gpt-6-luna", chat.url, None),
        ):
            config = yaml.load(export("promptfoo", model, tools))
            [provider] = config["providers"]
            provider["config"] |= {"apiBaseUrl": url, "apiKey": "k"}
            providers.append(provider)
        Path("all.json").write_text(
            json.dumps(config | {"providers": providers, "tests": [{"vars": {"text": "1"}}]})
        )
        command = [
            shutil.which("promptfoo"),
            "eval",
            "-c",
            "all.json",
            "--no-cache",
            "--no-write",
            "--no-table",
        ]
        done = subprocess.run(
            command, env=os.environ | quiet | own, capture_output=True, text=True, timeout=240
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert all("Pings." in json.dumps(each.requests[0]["tools"]) for each in (gemini, claude, responses))
    [sent] = responses.requests
    assert (sent["reasoning"]["effort"], sent["text"]["format"]["schema"]) == ("low", SCHEMA)
    generation = gemini.requests[0]["generationConfig"]
    assert (
        generation["responseJsonSchema"] == SCHEMA
        and not {"responseSchema", "response_schema"} & generation.keys()
    )
    assert claude.requests[0]["output_config"] == {
        "effort": "low",
        "format": {"type": "json_schema", "schema": SCHEMA},
    }
    assert chat.requests[0]["response_format"]["json_schema"]["schema"] == SCHEMA
