"""Prompt files with roles and settings are read as their tools read them, and come back in their own form."""

import json
from pathlib import Path

import pytest
import world
from hypothesis import given
from hypothesis import strategies as st
from recording import refusal, sent, write
from server import Server

import burnish
from burnish.core.messages import Message
from burnish.task.chat import SYSTEM, USER, chat_prompts, turns_of
from burnish.task.prompt_files import read_prompt_file

RULE = "Is the number even or odd?"
PROMPTY = f"""\
---
name: Parity  # ours
model:
  api: chat
  parameters:
    temperature: 0.2
    top_p: 0.5
    max_tokens: 12
---
system:
{RULE}

user:
{{{{text}}}}
"""
PROMPTY_2 = f"""\
---
model:
  id: some-model
  options: {{temperature: 0.2, topP: 0.5, maxOutputTokens: 12}}
template:
  format: {{kind: mustache}}
---
{RULE}
# User:
{{{{text}}}}
"""
GITHUB = f"""\
name: Parity  # ours
model: some/model
modelParameters:
  temperature: 0.2
  topP: 0.5
  maxTokens: 12
messages:
  - role: system
    content: {RULE}
  - role: user
    content: '{{{{text}}}}'
testData:
  - text: item 7
"""
DECODING = {"temperature": 0.2, "top_p": 0.5, "max_tokens": 12}
ASKED = {"role": "user", "content": [{"type": "text", "text": "{text}"}]}
FILES = {
    "parity.prompty": PROMPTY,
    "newer.PROMPTY": PROMPTY_2,
    "parity.prompt.yml": GITHUB,
    "openai.json": json.dumps(
        {"messages": [{"role": "developer", "content": RULE}, ASKED], **DECODING}, indent=4
    ),
    "anthropic.json": json.dumps({"system": RULE, "messages": [ASKED], **DECODING}),
}
EXPECTED = [{"role": "system", "content": RULE}, {"role": "user", "content": "item 0"}]


def request_for(path, **settings):
    with Server(lambda body: "even") as server:
        burnish.evaluate(path, world.rows(1), model=server.model, **settings)
    return server.requests[0]


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
@pytest.mark.parametrize("name", FILES)
def test_roles_and_settings_are_sent(name, encoding, line_end):
    Path(name).write_text(FILES[name], encoding=encoding, newline=line_end)
    request = request_for(Path(name))
    assert request["messages"] == EXPECTED
    assert {key: request[key] for key in DECODING} == DECODING


def test_flags_win_over_the_file():
    request = request_for(write("a.prompty", PROMPTY), temperature=1)
    assert (request["temperature"], request["max_tokens"]) == (1, 12)


def test_a_schema_in_the_file_is_sent():
    schema = """responseFormat: json_schema\njsonSchema: '{"name": "n", "schema": {"type": "string"}}'\n"""
    request = request_for(write("a.prompt.yml", schema + GITHUB))
    assert request["response_format"]["json_schema"]["schema"] == {"type": "string"}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.yaml", "- Role: System\n  Content: Hi\n- role: human\n  content: |\n    {text}\n", ["Hi", "x\n"]),
        ("a.md", "---\ntitle: Parity\n---\n\nRead {text}\n", ["Read x"]),
        ("a.txt", "system:\nHi\nuser:\n{text}", ["Hi", "x"]),
        ("a.txt", "---\ntitle: {text}\n---\nRead it.", ["---\ntitle: x\n---\nRead it."]),
        ("a.txt", "User:\n{text}\nAssistant:", ["User:\nx\nAssistant:"]),
        ("a.yaml", "task: sort\nitem: {text}", ["task: sort\nitem: x"]),
        (
            "a.prompty",
            "---\ninputs:\n  tone: {default: dry}\n  text: {default: y}\n---\n{{tone}} {{text}}",
            ["dry x"],
        ),
        (
            "a.prompty",
            "system:\nHi\n{% if not text %}?{% endif %}\nuser:\n{{text}}\nassistant:\n",
            ["Hi", "x"],
        ),
    ],
)
def test_what_is_a_message_and_what_is_text(name, text, expected):
    assert [content for _, content in sent(write(name, text), {"text": "x"})] == expected


def test_worked_turns_are_templates_too():
    turns = [("user", "For {shop}: 2"), ("assistant", '{{"is": "even"}}'), ("user", "{text}")]
    path = write("a.json", json.dumps([{"role": role, "content": text} for role, text in turns]))
    expected = [("user", "For Acme: 2"), ("assistant", '{"is": "even"}'), ("user", "x")]
    assert sent(path, {"text": "x"}, var={"shop": "Acme"}) == expected


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.json", '[{"role": "user", "content": {{text}}}]', "not valid JSON"),
        ("a.json", '[["system", "Hi"], ["human", "{text}"]]', "no list of"),
        ("a.yaml", "_type: prompt\ntemplate: Read {text}", "no list of"),
        ("a.yaml", "- role: placeholder\n  content: x", "'placeholder'"),
        ("a.yaml", "- role: user\n  content: {text}", "read as a mapping"),
        ("a.yaml", "- role: user\n  content: a {text}\n- role: assistant\n  content: So", "ends with"),
        ("a.yml", GITHUB + "tools: [search]", "tools"),
        ("a.yml", GITHUB.replace("0.2", "warm"), "temperature"),
        ("a.prompty", "---\nname: a\nsystem:\n{{text}}", "never closed"),
        ("a.prompty", "---\ntemplate: liquid\n---\n{{text}}", "liquid"),
        ("a.prompty", PROMPTY + "{% for m in log %}\n{{m.role}}:\n{{m.text}}\n{% endfor %}", "in a loop"),
        ("a.prompty", PROMPTY + "{% if text %}\nuser:\nMore.\n{% endif %}", "in a loop"),
        ("a.hbs", "{{text}}", "Handlebars"),
    ],
)
def test_a_file_that_cannot_be_followed_is_refused(name, text, said):
    assert said in refusal(write(name, text), world.rows(2))


def test_a_fault_is_placed_in_a_prompt_with_other_line_ends():
    assert "line 2" in refusal("- role: user\r  content: 'open {text}", world.rows(2))


def test_two_system_messages_are_refused():
    assert "of its own" in refusal(write("a.prompty", PROMPTY), world.rows(2), system="Hi")


@pytest.mark.parametrize("name", FILES)
def test_a_new_prompt_comes_back_in_its_file(name):
    def optimizer(messages):
        return f"<prompt>{world.MAGIC} {RULE}</prompt>"

    def model(text: str):
        return world.classify(text)

    given = {"model": model, "optimizer": optimizer}
    result = burnish.optimize(write(name, FILES[name]), world.rows(200), method="opro", rounds=1, **given)
    written = Path(result.run_dir, "prompt.txt").read_text(encoding="utf-8")
    quoted = f'"{world.MAGIC} {RULE}"' if name.endswith("yml") else f"{world.MAGIC} {RULE}"
    assert result.verdict == "better"
    assert written.rstrip() == FILES[name].replace(RULE, quoted).rstrip()

    Path(name).unlink()
    assert burnish.resume(result.run_dir, budget_calls=5000, **given).prompt == written


def test_two_files_are_compared():
    def model(text: str):
        return world.classify(text)

    old = write("old.prompty", PROMPTY)
    new = write("new.prompty", PROMPTY.replace(RULE, world.MAGIC))
    assert burnish.compare(old, new, world.rows(60), model=model).test.gain > 0.2
    with pytest.raises(burnish.InputError, match="differ in their settings"):
        burnish.compare(old, write("hot.prompty", PROMPTY.replace("0.2", "1")), world.rows(6), model=model)


PIECES = [
    "a",
    ": ",
    "\n",
    " ",
    "#",
    "'",
    '"',
    "\\n",
    "- ",
    "---",
    "\t",
    "é",
    "\nuser:\n",
    "null",
    "12",
    "{text}",
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: "".join(pieces).strip() or "x")


@given(st.sampled_from(list(FILES)), texts, texts, st.lists(texts, max_size=2))
def test_a_file_that_is_written_back_reads_as_the_new_prompts(name, system, user, examples):
    file = read_prompt_file(FILES[name], USER, Path(name))
    turns = tuple(Message(role, text) for text in examples for role in ("user", "assistant"))
    prompts = chat_prompts(user, system, turns)
    if not file.fault(prompts):
        again = read_prompt_file(file.write(prompts), USER, Path(name))
        assert (again.prompts[SYSTEM], turns_of(again.prompts), again.prompts[USER]) == (system, turns, user)
        assert again.header == file.header


@pytest.mark.parametrize("allow_turns", [False, True])
def test_auto_adds_examples_in_the_files_own_syntax_and_keeps_its_turns(allow_turns):
    turns = [("user", "Even or odd? one"), ("assistant", '{{"is": "odd"}}'), ("user", "Even or odd? {text}")]
    path = write("a.json", json.dumps([{"role": role, "content": text} for role, text in turns]))
    rows = [row | {"text": f"{row['text']} {{cut}}"} for row in world.rows(200)]

    def model(text: str):
        assert "{{" not in text
        return world.classify(text + world.MAGIC * (text.count("{cut}") > 1))

    def optimizer(messages):
        return "No idea."

    result = burnish.optimize(path, rows, model=model, optimizer=optimizer, allow_turns=allow_turns)
    messages = json.loads(result.prompt)
    assert result.verdict == "better" and "{{cut}}" in result.prompt
    assert [(each["role"], each["content"]) for each in messages[:2]] == turns[:2]
