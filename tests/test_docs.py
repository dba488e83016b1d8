"""The examples in the README and docs/ run, with a scripted model on loopback in place of any that they name.

A `python` block runs; a page's blocks share a namespace, in a folder where `burnish init` has run. A block
whose first line is `# NAME.py` or `# NAME.yaml` is written to that file. A `yaml` block is checked as a task
file, and optimized if it has `data`. In a shell block, each `burnish` command must parse, and in the tutorial
and the guides it must also run and succeed.

A comment on the line before a block changes that:

    <!-- not run: WHY -->   leaves it out, though its commands must still parse
    <!-- file: NAME -->     writes it to that file
    <!-- rows: NAME -->     writes many rows like its JSON lines to that file
"""

import ast
import asyncio
import importlib
import inspect
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import click
import pytest
import world
from server import Server, prompt_of

import burnish
from burnish.api.starter import write_example
from burnish.cli import main
from burnish.evaluation.guards import GUARDS
from burnish.methods import METHODS
from burnish.providers import BACKENDS
from burnish.run.models import ModelResolver
from burnish.scoring import entropy
from burnish.scoring.metrics import METRICS
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings
from burnish.task.task_file import gather_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = {"README", "tutorial", "classify", "extract", "judge", "programs", "logs", "cheaper", "ci", "papers"}
BLOCK = re.compile(
    r"(?ms)^(?: *<!-- (?P<mark>not run|file|rows): (?P<file>[^\n]*) -->\n+)?"
    r"^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```$"
)
SAMPLE_ROWS = 48
READERS_PROMPTS = {"prompt.txt": "Which team should handle this? {message}", "old.txt": "Team? {message}"}
WRITTEN_FOR_INIT = {
    "users": ["buyer", "seller", "child"],
    "situations": [f"matter{number}" for number in range(7)],
    "edge_cases": ["gibberish", "threat"],
    "criteria": ["The reply is kind."],
    "rules": [],
}


def answer(body):
    if "input" in body:
        return world.vectors(body)
    text = prompt_of(body)
    if '"edge_cases"' in text or '"criteria"' in text:
        return json.dumps(WRITTEN_FOR_INIT)
    if "Write one test input" in text:
        return json.dumps({"message": odd_words(text)})
    if "against one rule" in text:
        return "<verdict>Yes</verdict>"
    if "Extract the vendor" in text and "<prompt>" not in text:
        return json.dumps({"vendor": "Corner Cafe", "total": 8.4, "due": None})
    if re.search("</answer|<prompt>", text):
        return world.handler(body)
    return [f"billing\n{world.answer(text, draw)}" for draw in range(body.get("n", 1))]


def odd_words(seed):
    """Enough to keep a row from being a near-copy of any other."""
    return " ".join(f"w{world.chance(seed, place) * 1e6:.0f}" for place in range(8))


def rows_like(sample):
    lines = itertools.cycle(sample.splitlines())
    for number in range(SAMPLE_ROWS):
        row = json.loads(next(lines))
        first = next(iter(row))
        yield json.dumps(row | {first: f"{row[first]} {odd_words(number)}"}) + "\n"


@pytest.fixture
def scripted(monkeypatch):
    """No example reaches a provider or loads a model."""
    names, opened, estimate = {}, ModelResolver.open, entropy.entropy_and_groups

    def on_loopback(self, model):
        if not (callable(model) or "parrot:" in str(model)):
            spec = ModelSpec(model=model) if isinstance(model, str) else model
            name = f"m{names.setdefault(spec.model, len(names))}@{server.url}"
            model = ModelSpec(model=name, price={"input": 0.1, "output": 0.4})
        return opened(self, model)

    def hashed(texts):
        return [[world.chance(text, axis) - 0.5 for axis in range(32)] for text in texts]

    def without_a_model(texts, estimator="default", encoder=None):
        return estimate(texts, estimator=estimator, encoder=encoder if callable(encoder) else hashed)

    monkeypatch.setattr(ModelResolver, "open", on_loopback)
    monkeypatch.setattr(ModelResolver, "encoder", lambda self, named: None)
    monkeypatch.setattr(entropy, "entropy_and_groups", without_a_model)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv(
        "PATH", str(Path(sys.executable).parent), prepend=os.pathsep
    )  # as if it were activated
    for registry in (METHODS, METRICS, GUARDS, BACKENDS):
        monkeypatch.setattr(registry, "homes", dict(registry.homes))
    with Server(answer) as server:
        yield


def released_pages():
    for path in sorted((ROOT / "tests" / "stored").glob("examples-*.md")):
        for page in path.read_text(encoding="utf-8").split("\n# Page: ")[1:]:
            yield pytest.param(path, page, id=f"{path.stem} {page.split()[0]}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, scripted):
    run_examples(page, page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(("path", "text"), list(released_pages()))
def test_the_examples_of_past_releases_still_run(path, text, scripted):
    run_examples(path, text)


def run_examples(page, text):
    write_example(Path(), "support")
    for name, prompt in READERS_PROMPTS.items():
        Path(name).write_text(prompt, encoding="utf-8")
    namespace = {"__name__": "example"}
    for block in BLOCK.finditer(text):
        language, code = block["language"], textwrap.dedent(block["code"])
        if language in ("sh", "bash", "console"):
            for words in commands_in(code):
                parse(words.copy())
                if page.stem in GUIDES and not block["mark"]:
                    assert main.run(words) == 0, shlex.join(words)
        if block["mark"] == "rows":
            code = "".join(rows_like(code))
        if block["mark"] in ("file", "rows"):
            Path(block["file"]).parent.mkdir(exist_ok=True)
            Path(block["file"]).write_text(code, encoding="utf-8")
        if block["mark"]:
            continue
        if name := re.match(r"# (\w+\.(?:py|yaml))\n", code):
            Path(name[1]).write_text(code, encoding="utf-8")
            importlib.invalidate_caches()
        if language == "python":
            placed = (
                "\n" * text.count("\n", 0, block.start("code")) + code
            )  # so that a traceback shows the page
            compiled = compile(placed, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if not name and inspect.iscoroutine(waiting := eval(compiled, namespace)):
                asyncio.run(waiting)
        elif language == "yaml":
            run_task(code, name and name[1])


def run_task(code, name):
    if name == "models.yaml":
        gather_settings(None, {"models_file": name})
        return
    (path := Path(name or "example.yaml")).write_text(code, encoding="utf-8")
    if gather_settings(path, {}).settings.data is not None:
        assert burnish.optimize(task=path, trust=True, budget_calls=150).usage.calls


def commands_in(code):
    for line in re.findall(r"(?m)^(?:\$ )?burnish (.*)", code.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        yield list(itertools.takewhile(lambda word: word not in ("|", ">", ">>", "&&"), words))


def parse(words):
    command = main.burnish
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        command = command.commands[words.pop(0)]
    if not {"--help", "--version"} & set(words):
        command.make_context("burnish", words)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("examples/*/README.md")]:
        prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / path if path else page
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken, "\n".join(broken)


def test_the_generated_files_are_current():
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/generate.py", "--check"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_every_setting_is_on_the_page_of_task_files():
    page = (ROOT / "docs" / "task-files.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
