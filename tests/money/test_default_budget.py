"""Every command has a budget and a dry run."""

import json
from contextlib import closing
from pathlib import Path

import pytest
import world
from thinker import Thinker

import burnish
from burnish.cli.main import run
from burnish.core.events import Estimate, Notice
from burnish.core.usage import Budget, Usage
from burnish.runtime.journal import Journal
from burnish.runtime.spend import Spend

COMMANDS = {
    "eval": ["--prompt", world.SEED, "--data", "rows.csv", "--fail-under", "0.99"],
    "compare": ["a.txt", "b.txt", "--data", "rows.csv", "--fail-if-worse"],
    "probe": ["--prompt", "{question}", "--data", "questions.csv"],
    "rewrite": ["--turn", "Write a poem.", "--turn", "Shorter."],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_dry_run_gives_the_default_budget_and_calls_nothing(server, capsys, command):
    world.write_rows()
    world.write_rows("questions.csv", world.questions())
    Path("a.txt").write_text(world.SEED)
    Path("b.txt").write_text(f"Be brief. {world.SEED}")
    flags = [command, *COMMANDS[command], "--model", server.model, "--price", "2,10", "--dry-run"]
    assert run([*flags, "--json"]) == 0
    estimate = json.loads(capsys.readouterr().out)
    assert (estimate["budget"]["usd"], estimate["default_budget"], server.requests) == (5, True, [])
    assert estimate["usage"]["usd"] > 0
    assert run(flags) == 0
    assert "does not reason" in capsys.readouterr().out


def test_a_dry_run_allows_for_a_model_that_is_known_to_reason():
    job = {"prompt": world.SEED, "data": world.rows(), "model": "openai:gpt-6-luna", "command": "eval"}
    usual, off = burnish.estimate(**job), burnish.estimate(**job, reasoning="none")
    assert usual.usage.output_tokens > 20 * off.usage.output_tokens


def test_eval_stops_at_five_dollars(server, job):
    result = burnish.evaluate(world.SEED, **job | {"data": world.rows(1000)})
    assert 4.5 < server.handler.usd <= 5 and result.rows < 1000


def test_compare_stops_at_five_dollars_on_a_fair_sample(server, job):
    by_label = sorted(world.rows(1000), key=lambda row: row["label"])
    result = burnish.compare(world.SEED, f"{world.MAGIC} {world.SEED}", **job | {"data": by_label})
    labels = [pair.target for pair in result.details.pairs]
    assert 4.5 < server.handler.usd <= 5
    assert labels.count("even") == pytest.approx(labels.count("odd"), abs=2)


def test_a_role_with_no_price_does_not_lift_the_cap_on_the_others(server):
    target, free = Thinker(), Thinker(0, 0)
    server.handler = lambda body: (target if body["model"] == "m" else free)(body)
    priced = {"model": server.model, "price": {"input": 2, "output": 10}}
    job = {"model": priced, "optimizer": f"other@{server.url}", "method": "promise", "out": "run"}
    result = burnish.optimize(world.SEED, world.rows(1000), **job)
    assert 3.5 < target.usd <= 5
    assert (result.usage.usd, result.usage.partial_usd) == (None, pytest.approx(target.usd))
    Path("run/result.json").unlink()
    assert burnish.resume("run").usage == result.usage


def test_a_lost_call_is_charged_for_no_more_input_than_its_retry_read(tmp_path):
    def price(read, written):
        return (read + written) / 1000

    with closing(Journal(tmp_path / "journal")) as journal:
        Spend(journal, Budget()).reserve("target", b"key", Usage(1, 400, 16, price(400, 16)))  # and is killed
        resumed = Spend(journal, Budget())
        assert resumed.total.tokens == 416
        resumed.correct_lost(b"key", 90, price)
        assert resumed.total == journal.spent()["target"] == Usage(1, 90, 16, price(90, 16))


def test_a_probe_ends_on_the_questions_that_its_budget_covers(server, job):
    model, events = server.handler, []
    server.handler = lambda body: world.vectors(body) if "input" in body else model(body)
    job |= {"data": world.questions(60), "encoder": f"e@{server.url}", "on_event": events.append}
    result = burnish.probe("{question}", **job)
    assert 0.7 * 5 <= model.usd <= 5 and 1 < result.questions < 20
    assert [event.measured for event in events if isinstance(event, Estimate)] == [False, True]


@pytest.mark.parametrize(("usd", "enough"), [(1.6, False), (3, True)])
def test_a_rewrite_keeps_enough_for_its_test_and_says_if_a_turn_went_untried(server, job, usd, enough):
    model, events = server.handler, []
    server.handler = lambda body: world.vectors(body) if "input" in body else model(body)
    job |= {"data": None, "encoder": f"e@{server.url}", "on_event": events.append}
    result = burnish.rewrite(["Write a poem.", "Shorter."], **job, budget_usd=usd)
    assert model.usd <= usd and len(result.samples[0]) == 4
    assert [event.measured for event in events if isinstance(event, Estimate)] == [False, True]
    assert all(turn.rounds for turn in result.turns) == enough
    assert any("too small" in event.text for event in events if isinstance(event, Notice)) != enough
