"""Task files, in our layout and in others', and models.yaml."""

import json
from pathlib import Path

import pytest
import world
from server import Server, prompt_of
from trouble import scripted

import burnish
from burnish.providers.remote.routes import find_route
from burnish.task.task_file import gather_settings

SPO = """\
prompt: |
  Write a poem for {name}, in the form {"title": "..."}.

requirements: |
  Vivid, and short.

count: None

qa:
  - question: |
      About rain.
    answer: |
      None
  - question: |
      About 1.10 o'clock.
    answer: None
  - question: About snow.
    answer: |
      White, and quiet.
"""
PAPER = """\
prompts:
  - {id: first, prompt: Be a writer.}
  - {id: second, prompt: Be a poet.}
requirements: Creative and open-ended.
count: 50
max_rounds: 1
success_threshold: 0.8
opro: {n_candidates: 2, keep_top_k: 5}
spo: {accept_on_tie: false}
sampling: {answers_per_question: 2, use_n: true, temperature: 0.9, top_p: 0.95}
optimize_sampling: {temperature: 0.6}
entropy: {enabled: true}
opro_entropy:
  enabled: true
  alpha: 10
  metric: semantic
  prefer: open
  high_entropy_threshold: 0.6
  low_entropy_threshold: 0.1
qa:
  - qid: 81
    turns: [Write a tale., Now shorten it.]
  - question: "[draft] Write a song."
"""
PAPER_MODELS = """\
optimize_model: {model: big, base_url: URL, params: {temperature: 0.6, presence_penalty: 0.5, n: 4}}
evaluate_model: {model: fair, base_url: URL, params: {temperature: 0.2}}
execute_model: {model: small, base_url: URL, params: {max_tokens: 512}}
"""
MODELS = """\
endpoints:
  work:
    model: llama
    urls: [http://127.0.0.1:1/v1, http://127.0.0.1:2/v1]
    temperature: 0.1
    extra: {top_k: 5, user: "007", think: false}
  mistral: {urls: http://127.0.0.1:3/v1}
model: work
optimizer: {model: work, temperature: 1, max_tokens: 99}
judge: {temperature: 0.2}
"""


def write(name, text):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def read(text, **given):
    return gather_settings(write("tasks/task.yaml", text), given).settings


def test_paths_are_relative_to_the_file():
    Path("tasks/small").mkdir(parents=True)
    found = read("data: rows.csv\nmetric: m.py:f\nprompt-file: ~p.txt\nmodel: local:small\nencoder: small\n")
    assert (found.data, *found.prompt_file) == (Path("tasks/rows.csv"), Path("tasks/~p.txt"))
    assert found.metric == str(Path("tasks/m.py:f"))
    assert found.model[0].model == found.encoder.model == f"local:{Path('tasks/small').resolve()}"


def test_flags_win():
    text = "prompt_file: p.txt\ndata: a.xlsx\nsheet: Two\ntest_size: 9\nseed: 1\nrounds: 2\n"
    found = read(text, prompt="Hi", data="b.csv", test_data="t.csv", seed=0)
    assert (found.prompt, found.data, found.test_data, found.seed, found.rounds) == (
        "Hi",
        "b.csv",
        "t.csv",
        0,
        2,
    )
    assert (found.prompt_file, found.sheet, found.test_size) == ((), None, None)


def test_keywords_may_be_in_any_case():
    found = read("method: PromISe\nmetric: F1\nedit: System\nmodel: {model: a, extra: {think: FALSE}}")
    assert (found.method, found.metric, found.edit) == ("promise", "f1", "system")
    assert found.model[0].extra["think"] is False


def test_text_stays_as_typed_and_json_gets_its_types():
    found = read(
        "var: {a: No, b: 1.10, c: 007, d: }\ntarget: 2024\ncache: false\n"
        "response_schema: {enum: ['1', 'true', 2, 1.5, true, 007], additionalProperties: False}\n"
    )
    assert (found.var, found.target, found.cache) == (
        {"a": "No", "b": "1.10", "c": "007", "d": ""},
        "2024",
        False,
    )
    assert json.dumps(found.response_schema) == json.dumps(
        {"enum": ["1", "true", 2, 1.5, True, "007"], "additionalProperties": False}
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("promt: Hi", "unknown setting 'promt'. Did you mean 'prompt'"),
        ("model: {model: a, temprature: 1}", "Did you mean 'temperature'"),
        ("model: {urls: [x]}", "model sets urls, so it needs a `model` too"),
        ("budget_usd: $5", "budget_usd should be a valid number"),
        ("budget_calls: 0", "budget_calls should be greater than 0"),
        ("budget_usd: .inf", "budget_usd"),
        ("price: {input: 1}", "price.output is missing"),
        ("max-tokens: 1\nmax_tokens: 2", "'max-tokens' is set twice"),
        ("model: ''", "model should name a model"),
        (f"max_tokens: {10**30}", "max_tokens should be less than"),
        ("- a list", "must hold settings"),
        ("", "must hold settings"),
        ("qa: []", "qa must be a list"),
        ("qa: [{question: a}, {answer: b}]", "item 2 needs a `question`"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(text, said):
    with pytest.raises(burnish.InputError) as error:
        read(text)
    assert said in str(error.value) and "task.yaml" in str(error.value)


def test_a_prompt_typed_in_another_encoding_is_refused():
    with pytest.raises(burnish.InputError, match="prompt should be typed in UTF-8"):
        gather_settings(None, {"prompt": b"caf\xe9".decode(errors="surrogateescape")})


def test_models_yaml_names_endpoints_and_roles():
    write("tasks/models.yaml", MODELS)
    found = read("prompt: Hi")
    [target] = found.model
    assert (target.model, len(target.urls), target.temperature) == ("llama", 2, 0.1)
    assert json.dumps(target.extra) == '{"top_k": 5, "user": "007", "think": false}'
    assert (found.optimizer.urls, found.optimizer.temperature, found.optimizer.max_tokens) == (
        target.urls,
        1,
        99,
    )
    assert (found.judge.model, found.judge.temperature) == ("", 0.2)

    found = read("optimizer: {max_tokens: 7}", model=("mistral", "ollama:x"), judge="mistral")
    assert [each.model for each in found.model] == ["mistral", "ollama:x"]
    assert (found.optimizer.model, found.optimizer.temperature, found.optimizer.max_tokens) == ("llama", 1, 7)
    assert (found.judge.urls, found.judge.temperature) == (("http://127.0.0.1:3/v1",), 0.2)


def test_the_nearest_models_yaml_is_used():
    def model(text="seed: 0", **given):
        return read(text, **given).model[0].model

    write("config/burnish/models.yaml", "model: ollama:personal")
    assert model() == gather_settings(None, {}).settings.model[0].model == "ollama:personal"
    write("tasks/models.yaml", "model: ollama:beside")
    write("tasks/named.yaml", "model: ollama:named")
    assert (model(), model("models_file: named.yaml")) == ("ollama:beside", "ollama:named")
    assert (
        model("models_file: named.yaml", models_file=write("flag.yaml", "model: ollama:flag"))
        == "ollama:flag"
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("optimiser: a", "Did you mean 'optimizer'"),
        ("endpoints: [a]", "endpoints must hold settings"),
        ("endpoints: {a: {model: b, timeout: soon}}", "endpoint a: timeout should be"),
        ("judge: {model: b, top_p: -1}", "judge.top_p should be"),
        ("model: a\nexecute_model: b", "one role under two names"),
    ],
)
def test_a_mistake_in_models_yaml_names_that_file(text, said):
    write("tasks/models.yaml", text)
    with pytest.raises(burnish.InputError) as error:
        read("seed: 0")
    assert said in str(error.value) and "models.yaml" in str(error.value)


def test_a_provider_named_by_its_address_gets_its_key():
    write("tasks/models.yaml", PAPER_MODELS.replace("URL", "https://api.deepseek.com/v1/"))
    route = find_route(read("seed: 0").judge)
    assert (route.model, route.key_env, route.official) == ("fair", "DEEPSEEK_API_KEY", True)


@pytest.mark.parametrize("key", ["qa", "faq"])
def test_a_task_for_metagpts_spo_runs_as_it_is(key):
    with Server(scripted) as server:
        task = write("Poem.yaml", SPO.replace("qa:", f"{key}:"))
        result = burnish.optimize(task=task, model=server.model, encoder=server.model, method="spo", rounds=1)
    assert (result.metric, result.verdict, len(result.details.rounds)) == ("judge", "untested", 1)
    assert result.original_prompt == 'Write a poem for {name}, in the form {"title": "..."}.'
    asked = [prompt_of(body) for body in server.requests if "messages" in body]
    assert f"{result.original_prompt}\n\nAbout 1.10 o'clock.\n" in asked
    assert any("White, and quiet." in text for text in asked) and not any("None" in text for text in asked)


def test_a_task_in_the_papers_layout_runs_as_it_is():
    with Server(scripted) as server:
        write("tasks/models.yaml", PAPER_MODELS.replace("URL", server.url))
        found = read(PAPER)
        result = burnish.optimize(task="tasks/task.yaml", encoder=server.model, method="opro-entropy")
    assert (found.max_length, found.rounds, found.candidates, found.samples) == (50, 1, 2, 2)
    assert (found.shaping.alpha, found.shaping.high, found.shaping.low) == (10, 0.6, 0.1)
    assert (result.original_prompt, result.preference) == ("Be a writer.", 1)
    assert "ignoring all prompts but the first, success_threshold" in result.details.notices[0]
    last = {body["model"]: body for body in server.requests}
    assert (last["small"]["temperature"], last["small"]["max_tokens"]) == (0.9, 512)
    assert (last["big"]["temperature"], last["big"]["presence_penalty"]) == (0.6, 0.5)
    assert last["fair"]["temperature"] == 0.2
    asked = {body["messages"][-1]["content"] for body in server.requests if body["model"] == "small"}
    assert {"Now shorten it.", "Be a writer.\n\n[draft] Write a song."} <= asked


def test_rows_in_a_task_file_stay_as_written():
    answers = {"a": "No", "b": "1.10", "c": "12:30"}
    rows = "".join(
        f"  - question: {question}\n    answer: {answer}\n" for question, answer in answers.items()
    )
    task = write("task.yaml", f"metric: exact\ndata:\n{rows}")
    assert burnish.evaluate(task=task, model=lambda prompt: answers[prompt]).score == 1


def test_text_survives_a_locale_that_is_not_utf_8(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    prompt = "café → 你好 {text}"
    write("task.yaml", f'prompt: "{prompt}"\ndata: {world.write_rows()}\nbudget_calls: 20\nout: run\n')
    with Server(world.handler) as server:
        done = world.cli("optimize", "task.yaml", "--model", server.model)
    assert done.returncode == 0 and "café → 你好" in prompt_of(server.requests[0])
    assert Path("run/prompt.txt").read_text(encoding="utf-8") == prompt
