"""What the stores of version 1 took for granted, and what version 2 adds."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import world
from server import Server

import burnish
from burnish.core.messages import Message, Reply, ToolCall
from burnish.core.usage import Usage
from burnish.providers import open_endpoint
from burnish.providers.backend import Request
from burnish.run.storage.version_1 import with_default_models
from burnish.runtime.journal import Journal
from burnish.runtime.keys import request_keys
from burnish.runtime.store import REPLIES, StoredReply
from burnish.task.model_spec import ModelSpec

SMALL, LARGER = (f"local:HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("360M", "1.7B"))


@pytest.mark.parametrize(("budget", "cap"), [({}, 1024), ({"budget_tokens": 12_500}, 500)])
def test_its_replies_are_found_unless_its_default_cap_cut_them_off(budget, cap):
    rows = world.rows(2)
    with Server(lambda body: "odd") as server:
        Path("cache").mkdir()
        with closing(sqlite3.connect("cache/answers.sqlite")) as cache, cache:
            cache.executescript(f"{REPLIES}; PRAGMA user_version = 1")
            for row, reply in zip(rows, [("even", "ok"), ("", "truncated")], strict=True):
                request = Request((Message("user", world.SEED.format(**row)),), cap)
                [key] = request_keys(
                    open_endpoint(ModelSpec(model=server.model)).identity, request, (0, "test"), [0]
                )
                cache.execute("INSERT INTO replies VALUES (?, ?, ?, NULL, 1, 9, 1, NULL)", (key, *reply))
        result = burnish.evaluate(world.SEED, rows, model=server.model, cache=True, **budget)
    assert (result.score, len(server.requests)) == (1, 1)


def test_a_run_keeps_the_default_models_that_it_began_with():
    used = [name.replace("/", "--") for name in (SMALL, LARGER)]
    assert with_default_models({"optimizer": {"max_tokens": 9}}, used) == {
        "model": [{"model": SMALL}],
        "optimizer": {"max_tokens": 9, "model": LARGER},
        "judge": {"model": LARGER},
    }
    assert with_default_models({"model": [SMALL]}, used) == {"model": [SMALL]}


def test_a_replys_tool_calls_are_stored():
    stored = StoredReply(Reply("", tool_calls=(ToolCall("1", "route", "{}", "signed"),)), Usage(1, 2, 3))
    with closing(Journal(None)) as journal:
        journal.put([(b"key", stored)])
        assert journal.get(b"key") == stored


def test_tools_are_in_a_requests_key_and_what_only_changes_its_cost_is_not():
    plain = Request((Message("user", "a"),), 9)
    others = [replace(plain, tools="[]"), replace(plain, fixed=plain.messages, flex=True)]
    with_tools, cheaper, usual = (request_keys("m", each, None, [0]) for each in (*others, plain))
    assert with_tools != usual == cheaper
