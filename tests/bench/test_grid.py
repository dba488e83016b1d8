import subprocess
import time
from pathlib import Path
from unittest.mock import AsyncMock

import world
from platformdirs import user_state_path
from server import error, prompt_of

from burnish.bench.cell import Cell
from burnish.bench.promise.exams import score
from burnish.core.messages import Reply
from burnish.core.usage import Usage
from burnish.providers.backend import Backend, Response
from burnish.providers.local.engine import Engine

SMALL = ("--candidates", 6, "--test-size", 0.6, "--methods", "manual,promise")


def test_a_dry_run_is_near_the_cost_and_calls_nothing(bench, mmlu, server):
    planned = bench(*mmlu, "--model", server.model, *SMALL, "--dry-run")
    assert not server.requests and not Path("burnish-runs").exists()
    spent = bench(*mmlu, "--model", server.model, *SMALL)["usage"]
    for kind in ("calls", "input_tokens"):
        assert 0.7 < spent[kind] / planned["usage"][kind] < 1.3


def test_finished_cells_are_not_run_again_even_in_a_wider_grid(bench, mmlu, server):
    flags = ("--model", server.model, *SMALL, "--no-cache", "--out", "out")
    first = bench(*mmlu[:3], "--tasks", "anatomy", *flags)
    server.requests.clear()
    assert bench(*mmlu, *flags)["results"][:2] == first["results"]
    assert not any("anatomy" in prompt_of(body) for body in server.requests)


def test_one_budget_holds_across_cells_and_attempts(bench, mmlu, server):
    flags = (*mmlu, "--model", server.model, "--methods", "manual", "--budget-calls")
    stopped = bench(*flags, 60, status=1)
    assert [(each["task"], each["rows"]) for each in stopped["results"]] == [("anatomy", 40)]
    assert "astronomy" in stopped["unfinished"][0]
    bench(*flags, 60, status=1)
    assert len(server.requests) == 60
    assert len(bench(*flags, 82)["results"]) == 2
    assert len(server.requests) == 80


def test_a_short_budget_cuts_the_search_and_never_the_test(bench, mmlu, server):
    flags = (*mmlu, "--model", server.model, *SMALL)
    short = bench(*flags, "--budget-calls", 260)
    assert len(server.requests) <= 260 and {each["rows"] for each in short["results"]} == {24}
    assert "cut 2 of the searches short" in short["notes"][-1]
    sent = len(server.requests)
    assert bench(*flags, "--budget-calls", 260)["results"] == short["results"]
    assert len(server.requests) == sent
    full = bench(*flags, "--budget-calls", 5000)
    assert len(server.requests) > sent and "cut" not in full["notes"][-1]
    assert full["results"] == bench(*flags, "--out", "other")["results"]


def test_the_budget_counts_all_that_the_folder_has_spent(bench, mmlu, server):
    flags = (*mmlu[:3], "--model", server.model, "--methods", "manual", "--budget-calls", 60)
    bench(*flags, "--tasks", "anatomy", "--out", "out")
    bench(*flags, "--tasks", "astronomy", "--out", "out", status=1)
    assert len(server.requests) == 60
    assert bench(*flags, "--tasks", "philosophy")["usage"]["calls"] == 40


def test_new_weights_in_a_models_folder_make_a_new_cell():
    def key():
        return Cell("", score, {"model": {"model": "local:tuned"}}, Usage()).key

    Path("tuned").mkdir()
    before = key()
    assert key() == before
    Path("tuned/model.safetensors").touch()
    assert key() != before


def test_a_budget_in_dollars(bench, mmlu, server):
    flags = ("--model", server.model, *SMALL, "--price", "10,10", "--budget-usd", 0.4)
    assert 0.1 < bench(*mmlu, *flags)["usage"]["usd"] <= 0.4


def test_a_killed_grid_goes_on_and_pays_only_for_calls_in_flight_twice(bench, mmlu, server):
    flags = (*mmlu, "--model", server.model, *SMALL, "--concurrency", 2)
    answer = server.handler
    server.handler = lambda body: process.kill() or "A" if len(server.requests) == 200 else answer(body)
    process = subprocess.Popen(world.command("bench", *flags), stderr=subprocess.DEVNULL)
    assert process.wait(60) == -9
    time.sleep(0.05)
    resumed, sent = bench(*flags), len(server.requests)
    whole = bench(*flags, "--no-cache", "--out", "other")
    assert resumed["results"] == whole["results"]
    assert sent <= whole["usage"]["calls"] + 2


def test_a_failing_cell_does_not_stop_the_others(bench, mmlu, server):
    answer = server.handler
    server.handler = lambda body: error(401, "No.") if "anatomy" in prompt_of(body) else answer(body)
    flags = (*mmlu, "--model", server.model, "--methods", "manual")
    stopped = bench(*flags, status=1)
    assert [each["task"] for each in stopped["results"]] == ["astronomy"] and "401" in stopped["said"]
    server.handler = answer
    assert len(bench(*flags)["results"]) == 2


def test_cells_that_always_stop_do_not_block_the_rest_for_ever(bench, mmlu, server):
    answer = server.handler
    server.handler = lambda body: error(401, "No.") if "anatomy" in prompt_of(body) else answer(body)
    models = [flag for name in "abc" for flag in ("--model", f"{name}@{server.url}")]
    flags = (*mmlu, *models, "--methods", "manual", "--limit", 2)
    assert not bench(*flags, status=1)["results"]
    assert [each["task"] for each in bench(*flags, status=1)["results"]] == ["astronomy"] * 3


def test_an_embedded_model_is_loaded_once_for_all_cells(bench, mmlu, monkeypatch):
    for name in ("start", "close"):
        monkeypatch.setattr(Engine, name, AsyncMock())
    monkeypatch.setattr(Engine, "count_tokens", Backend.count_tokens)
    monkeypatch.setattr(Engine, "complete", AsyncMock(return_value=Response((Reply("A"),), Usage(1, 9, 1))))
    found = bench(*mmlu, "--model", "local:some/model", "--methods", "manual", "--limit", 2)
    assert [each["score"] for each in found["results"]] == [0.5, 0.5]
    assert (Engine.start.await_count, Engine.close.await_count) == (1, 1)


def test_a_grids_searches_leave_nothing_among_the_users_runs(bench, mmlu, server):
    bench(*mmlu[:3], "--tasks", "anatomy", "--model", server.model, *SMALL, "--limit", 8)
    assert not list((user_state_path("burnish") / "runs").iterdir())
