"""An export must render, in its own tool, to the very messages that the model was sent."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple
from unittest.mock import ANY

import pytest
import world
from ruamel.yaml import YAML

import burnish
from burnish.report.export.outline import identifiers

ODD = 'a {x} {{y}} {% if %} {# no #} "q" \\n <b>&amp; café → 你好\nnext'
CASES = {
    "json": {"prompt": 'Reply as {"n": {"m": 2}}, {{"a": 1}} or {}. Q: {text}'},
    "double": {"prompt": "Q: {{text}}, again {{ text }} and {Text}"},
    "system": {"system": 'Reply as {"a": 1}.\n\tBe brief.', "prompt": "Q: {text}"},
    "system alone": {"system": "Be brief."},
    "placeholder in system": {"system": "About {text}", "prompt": "Go on."},
    "var": {"prompt": "For {shop}: {text}", "var": {"shop": "{{ env.HOME }} {text} }{ \u2028\x85\x1b 😀"}},
    "no placeholder": {"prompt": "Even or odd? See notes.txt *"},
    "two appended": {"prompt": "Even or odd?", "input": ["text", "2nd note.x"]},
    "awkward name": {"prompt": "{2nd note.x} and {text}"},
    "tags": {
        "prompt": "{% raw %} {# c #} #} {{{text}}} {{{ ${keep} {{keep}} \\{text}\\ {",
        "literal": "keep",
        "template": "plain",
    },
    "few-shot": {
        "prompt": "Even or odd?\n\nQ: {text}\nA: {label}\nNow yours.",
        "target": "label",
        "shots": 2,
    },
    "turns": {"system": "Even or odd?", "prompt": "Q: {text}", "allow_turns": True, "budget_calls": 400},
}


class Scored(NamedTuple):
    result: burnish.Result
    row: dict
    messages: list


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """For each case, a held-out row and the messages that its finalist was sent as."""
    folder, found = tmp_path_factory.mktemp("exports"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder))
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        for number, (name, settings) in enumerate(CASES.items()):
            found[name] = score(folder / str(number), **settings)
    assert len(found["turns"].messages) > 3
    return found


def score(out, **settings):
    turns, sent = "allow_turns" in settings, []
    rows = [
        {"text": f"{row['text']}; {'' if turns else ODD}", "2nd note.x": "n", "label": row["label"]}
        for row in world.rows(60 if turns else 20)
    ]

    async def target(messages):
        sent.append(messages)
        number = re.findall(r"item (\d+)", json.dumps(messages))[-1]
        return ("even", "odd")[int(number) % 2] if len(messages) > 3 else "even"

    usual = {"input": "text", "target": "label", "budget_calls": 30, "test_size": 6, "cache": False}
    usual |= {"optimizer": lambda prompt: "", "no_examples": not turns}
    burnish.optimize(data=rows, model=target, out=out, **usual | settings)
    result = burnish.load(out)
    row = rows[result.details.pairs[0].row - 1]
    asked = [each for each in sent if row["text"] in "".join(turn["content"] for turn in each)]
    [messages] = [each for each in asked if len(each) > 3] if turns else asked
    return Scored(result, row, messages)


def variables(row):
    return dict(zip(identifiers(row), row.values(), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_langchain_renders_what_was_scored(scored, case):
    tool = pytest.importorskip("langchain_core.messages", reason="langchain-core is not installed")
    result, row, messages = scored[case]
    exec(burnish.export(result, "langchain", candidate=True), module := {})
    assert tool.convert_to_openai_messages(module["prompt"].format_messages(**variables(row))) == messages


@pytest.mark.parametrize("format", ["openai", "anthropic"])
@pytest.mark.parametrize("case", CASES)
def test_messages_are_what_was_scored_once_filled(scored, case, format):
    result, row, messages = scored[case]
    body, values = json.loads(burnish.export(result, format, candidate=True)), variables(row)
    if format == "anthropic":
        assert all(each["role"] != "system" for each in body["messages"])
    exported = [{"role": "system", "content": body["system"]}] if "system" in body else []
    for each in (exported := exported + body["messages"]):
        each["content"] = re.sub(r"\{\{(\w+)\}\}", lambda gap: values.get(gap[1], gap[0]), each["content"])
    assert exported == messages


@pytest.mark.skipif(not shutil.which("promptfoo"), reason="promptfoo is not on the PATH")
def test_promptfoo_renders_what_was_scored(scored):
    # With its telemetry off, promptfoo still posts one event to say so.
    Path("offline.cjs").write_text("globalThis.fetch = () => Promise.reject(new Error('offline'));")
    quiet = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
    own = {"PROMPTFOO_CONFIG_DIR": str(Path("home").resolve()), "NODE_OPTIONS": "--require ./offline.cjs"}
    configs, tests = [], []
    for number, (name, (result, row, _)) in enumerate(scored.items()):
        text = burnish.export(result, "promptfoo", candidate=True).replace("label: burnish", f"label: {name}")
        Path(f"{number}.yaml").write_text(text, encoding="utf-8")
        configs += ["-c", f"{number}.yaml"]
        tests.append({"description": name, "prompts": [name], "vars": variables(row)})
    Path("tests.json").write_text(json.dumps(tests))
    command = [
        shutil.which("promptfoo"),
        "eval",
        *configs,
        "-t",
        "tests.json",
        "-o",
        "out.json",
        "--no-cache",
    ]
    done = subprocess.run(
        [*command, "--no-write", "--no-table"],
        env=os.environ | quiet | own,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    echoed = {
        each["testCase"]["description"]: json.loads(each["response"]["output"])
        for each in json.loads(Path("out.json").read_bytes())["results"]["results"]
    }
    assert echoed == {name: case.messages for name, case in scored.items()}


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("openai:gpt-5-mini", "openai:chat:gpt-5-mini"),
        ("local:a/b", "echo"),
        ("openai:m@http://localhost/v1", "echo"),
    ],
)
def test_promptfoo_gets_the_model_only_where_it_means_the_same(finished, model, provider):
    config = YAML(typ="safe").load(burnish.export(finished.model_copy(update={"model": model}), "promptfoo"))
    assert config["providers"] == [{"id": provider, "config": {}}]


def test_exports_hold_the_settings_that_were_sent(server):
    schema = {"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": True}
    settings = {"temperature": 0.3, "max_tokens": 77, "response_schema": schema, "budget_calls": 30}
    burnish.optimize(world.SEED, world.rows(20), model=server.model, out="run", **settings)
    sent, result = server.requests[-1], burnish.load("run")

    def exported(format, model=server.model):
        return burnish.export(result.model_copy(update={"model": model}), format)

    def config(model):
        return YAML(typ="safe").load(exported("promptfoo", model))["providers"][0]["config"]

    closed = schema | {"additionalProperties": False}  # as Anthropic requires
    usual, form = {"temperature": 0.3, "max_tokens": 77}, {"type": "json_schema", "schema": closed}
    assert json.loads(exported("openai")) | {"model": "m", "messages": sent["messages"]} == sent
    assert json.loads(exported("openai", "openai:gpt-5"))["max_completion_tokens"] == 77
    assert json.loads(exported("anthropic")) == {
        "max_tokens": 77,
        "messages": ANY,
        "output_config": {"format": form},
    }
    assert f"settings = {usual}" in exported("langchain")
    assert f"schema = {schema | {'title': 'response'}}" in exported("langchain")
    assert config(server.model) == usual | {"response_format": sent["response_format"]}
    assert config("anthropic:claude") == {"max_tokens": 77, "output_format": form}
    assert config("gemini:g") == {"temperature": 0.3, "maxOutputTokens": 77, "generationConfig": ANY}


def test_each_models_settings_are_its_own(server):
    models = [{"model": f"{name}@{server.url}", "max_tokens": cap} for name, cap in (("a", 11), ("b", 22))]
    burnish.optimize(world.SEED, world.rows(20), model=models, out="run", budget_calls=60)
    caps = [json.loads(burnish.export(each, "openai"))["max_tokens"] for each in burnish.load("run").models]
    assert caps == [11, 22]


def test_text_is_the_prompt_file_exactly(cli, finished):
    assert cli("export", "run", "--format", "text") == (0, Path("run/prompt.txt").read_text(), "")
    assert burnish.export("run") == finished.prompt


def test_an_unproven_finalist_is_exported_only_on_request(cli, finished):
    kept = {
        "verdict": "unproven",
        "prompt": world.SEED,
        "messages": [{"role": "user", "content": world.SEED}],
    }
    Path("run/result.json").write_text(finished.model_copy(update=kept).model_dump_json())
    usual, asked = (cli("export", "run", "--format", "openai", *more) for more in ([], ["--candidate"]))
    assert world.MAGIC not in usual.out and "this is the original" in usual.err
    assert world.MAGIC in asked.out and "not proven better" in asked.err


def test_a_few_shot_template_cut_to_fit_is_refused():
    result = score("run", **CASES["few-shot"], context_tokens=500).result
    with pytest.raises(burnish.InputError, match="context_tokens"):
        burnish.export(result, "langchain")
    assert burnish.export(result) == CASES["few-shot"]["prompt"]


def test_text_that_looks_like_a_gap_is_refused_where_it_cannot_be_escaped():
    result = score("run", prompt="{how} {text}", var={"how": "Write {{text}}."}).result
    with pytest.raises(burnish.InputError, match="both a placeholder and plain text"):
        burnish.export(result, "openai")


def test_variables_get_names_that_are_valid_and_distinct():
    assert identifiers(["a b", "a.b", "1", "none", "问题", "?"]) == [
        "a_b",
        "a_b_",
        "_1",
        "none_",
        "问题",
        "input",
    ]


def test_a_mistyped_format_gets_a_suggestion(cli, finished):
    status, _, err = cli("export", "run", "--format", "langchian")
    assert status == 2 and "Did you mean 'langchain'?" in err
    with pytest.raises(burnish.InputError, match="Did you mean 'openai'"):
        burnish.export("run", "opnai")
