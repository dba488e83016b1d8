"""Runs that past releases wrote, which every later release must open.

The folders beside this file are never changed. Before a release that changes a stored format, add one with
`PYTHONPATH=tests python tests/stored/test_stored_runs.py`. Nothing here depends on what a search asks.
"""

import json
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
import world

import burnish
from burnish.api import runs
from burnish.cli.main import run
from burnish.core.usage import Budget, Usage
from burnish.run.storage import snapshot
from burnish.runtime.journal import Journal

HERE, ROWS, CALLS = Path(__file__).resolve().parent, world.rows(60), 200


@pytest.fixture(params=sorted(path.parent.name for path in HERE.glob("*/result.json")))
def stored(request):
    """The fields of its result.json. The run itself is copied to `run`."""
    shutil.copytree(HERE / request.param, "run")
    return json.loads(Path("run/result.json").read_bytes())


def holds(new, old):
    """Whether nothing of `old` was lost. A later release may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], item) for key, item in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


def test_there_is_a_stored_run():
    assert list(HERE.glob("*/journal.sqlite"))


def test_its_result_is_read_whole(stored):
    assert holds(runs.load("run").model_dump(mode="json"), stored)
    assert burnish.resume("run") == runs.load("run")
    assert run(["report", "run"]) == 0 and "even or odd" in Path("run/report.html").read_text(
        encoding="utf-8"
    )


def test_its_journal_is_read_whole(stored):
    with closing(Journal(Path("run/journal.sqlite"))) as journal:
        began, budgets = snapshot.load(journal)
        replies = [journal.get(key) for (key,) in journal.db.execute("SELECT key FROM replies").fetchall()]
        spent = journal.spent()
    settings = began.restore({"model": world.function()}, Path("run"))
    assert (settings.prompt, settings.data.records, budgets) == (world.SEED, ROWS, [Budget(CALLS)])
    assert spent == {role: Usage(**usage) for role, usage in stored["details"]["usage_by_role"].items()}
    assert sum((each.usage for each in replies), Usage()) == Usage(**stored["usage"])
    assert {"even", "odd"} < {each.reply.text for each in replies}


def test_it_can_be_extended_without_paying_for_its_test_again(stored):
    scripted, asked = world.function(), []

    async def model(messages):
        asked.append(messages[-1]["content"])
        return await scripted(messages)

    result = burnish.resume("run", model=model, budget_calls=3 * CALLS)
    assert json.loads(Path("run/earlier/1/result.json").read_bytes()) == stored
    assert result.usage.calls == stored["usage"]["calls"] + len(asked) <= 3 * CALLS
    tested = [pair["input"] for pair in stored["details"]["pairs"]]
    assert [pair.input for pair in result.details.pairs][: len(tested)] == tested
    assert not {world.SEED.format(text=text) for text in tested} & set(asked)
    assert result.test.look == 2 or result.candidate in (stored["candidate"], world.SEED)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"XDG_STATE_HOME": scratch, "XDG_CONFIG_HOME": scratch}
        settings = {"method": "promise", "max_tokens": 16, "budget_calls": CALLS, "cache": False}
        burnish.optimize(world.SEED, ROWS, model=world.function(), out="run", **settings)
        derived = shutil.ignore_patterns("rounds", "report.html", "*.lock")
        shutil.copytree("run", HERE / burnish.__version__, ignore=derived)
