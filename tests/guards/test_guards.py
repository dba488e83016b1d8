"""What a new prompt must not break: the form of reply, a label, a field, a rule, or the user's own check."""

import itertools
import json
import re
from pathlib import Path

import pytest
import world

import burnish
from burnish.cli.main import run
from burnish.report.phrases import describe_evidence


def number(prompt):
    return int(re.findall(r"item (\d+)", prompt)[-1])


def parity(prompt, skill):
    n = number(prompt)
    return ("even", "odd")[(n + (world.chance(n, skill) >= skill)) % 2]


def failed(result):
    return [check.name for check in result.guards if not check.held]


def proposing(*texts):
    turns = itertools.cycle(texts)
    return lambda prompt: f"<prompt>{next(turns)}</prompt>"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{}", "Kind: {}"),
        ("{}", "**{}**"),
        ('{{"kind": "{}"}}', '```json\n{{"kind": "{}"}}\n```'),
        ('{{"kind": "{}"}}', '{{"label": "{}"}}'),
        ('{{"kind": "{}"}}', 'Sure! {{"kind": "{}"}}'),
        ("<kind>{}</kind>", "<answer>{}</answer>"),
        ("Hmm.\nLabel: {}", "Hmm, it is {}."),
    ],
)
def test_a_gain_in_another_form_is_risky(old, new):
    def model(prompt):
        return new.format(parity(prompt, 1.0)) if prompt.startswith("B") else old.format(parity(prompt, 0.6))

    result = burnish.compare("A {text}", "B {text}", world.rows(), model=model)
    assert (result.verdict, failed(result)) == ("risky", ["form"])


def test_prose_may_become_a_bare_label():
    def model(prompt):
        return parity(prompt, 1.0) if prompt.startswith("B") else f"I would say it is {parity(prompt, 0.6)}."

    assert burnish.compare("A {text}", "B {text}", world.rows(), model=model).verdict == "better"


@pytest.mark.parametrize("method", ["auto", "promise", "spo"])
def test_the_search_passes_over_a_higher_score_for_a_safe_winner(method):
    def model(prompt):
        if "Chatty" in prompt:
            return f"Answer: {parity(prompt, 1.0)}"
        return parity(prompt, 0.85 if "Careful" in prompt else 0.5)

    optimizer = proposing(f"Chatty. {world.SEED}", f"Careful. {world.SEED}")
    job = {"model": model, "optimizer": optimizer, "method": method, "concurrency": 1}
    result = burnish.optimize(world.SEED, world.rows(300), **job)
    assert result.verdict == "better"
    assert "Careful" in result.prompt and "Chatty" not in result.prompt


def welds(count=400):
    return [{"text": f"item {n}", "label": "cracked" if n % 16 == 0 else "sound"} for n in range(count)]


def inspector(prompt):
    """It finds every crack, with many false alarms, until it is told that cracks are rare."""
    n = number(prompt)
    return "cracked" if "rare" not in prompt and (n % 16 == 0 or n % 4 == 1) else "sound"


def test_a_rare_label_is_not_given_up():
    job = {"model": inspector, "optimizer": proposing("Cracks are rare. Sound or cracked? {text}")}
    searched = burnish.optimize("Sound or cracked? {text}", welds(), **job)
    assert "rare" not in searched.candidate
    assert any("label cracked fell" in each.fate for each in searched.details.candidates)

    published = burnish.optimize("Sound or cracked? {text}", welds(), **job, paper=True, out="run")
    assert (published.verdict, failed(published)) == ("risky", ["coverage"])
    assert "rare" in published.candidate
    assert Path("run/prompt.txt").read_text() == "Sound or cracked? {text}"
    assert "label cracked fell: 100% → 0%" in "\n".join(describe_evidence(published))
    assert "Who gains and who loses" in Path("run/report.html").read_text(encoding="utf-8")


def test_a_rare_value_of_a_json_field_is_not_given_up():
    rows = [
        {"text": row["text"], "answer": json.dumps({"weld": row["label"], "id": n})}
        for n, row in enumerate(welds())
    ]

    def model(prompt):
        return json.dumps({"weld": inspector(prompt), "id": number(prompt)})

    result = burnish.compare("{text}", "It is rare. {text}", rows, model=model)
    assert (result.verdict, failed(result)) == ("risky", ["coverage"])
    by_name = {each.name: (each.before, each.after, each.fell) for each in result.slices}
    assert by_name['field weld = "cracked"'] == (1, 0, True)
    assert by_name["field id"] == (1, 1, False)


@pytest.mark.parametrize("field", [None, "weld.state"])
def test_macro_f1_prefers_the_prompt_that_finds_the_rare_label(field):
    def dressed(label):
        return json.dumps({"weld": {"state": label}}) if field else label

    rows = [row | {"label": dressed(row["label"])} for row in welds(1200)]
    job = {"model": lambda prompt: dressed(inspector(prompt)), "metric": "macro-f1", "field": field}
    job["budget_calls"] = 2400  # the default would not cover all the rows
    result = burnish.compare("It is rare. {text}", "It is. {text}", rows, **job)
    # In each 400 rows, 25 cracked are found with 100 false alarms, and 275 of 375 sound.
    assert result.test.original == pytest.approx((0 + 750 / 775) / 2)
    assert result.test.optimized == pytest.approx((50 / 150 + 550 / 650) / 2)
    assert result.test.interval[0] > 0
    alone = burnish.evaluate("It is. {text}", rows, **job)
    assert alone.interval[0] < alone.score == result.test.optimized < alone.interval[1]


def test_a_hard_rule_in_the_requirements_is_checked_alone():
    def model(prompt):
        promise = " You will get a refund." if "Warm" in prompt and world.chance(prompt) < 0.3 else ""
        return f"{'Vivid' if 'Warm' in prompt else 'Plain'} answer, idea 0.{promise}"

    def judge(prompt):
        if "The rule:" not in prompt:
            return world.judge(prompt)
        return f"<verdict>{'No' if 'get a refund' in prompt else 'Yes'}</verdict>"

    job = {"model": model, "judge": judge, "samples": 1, "requirements": "Be kind. Never promise a refund."}
    result = burnish.compare("{question}", "Warm. {question}", world.questions(60), **job)
    assert (result.verdict, failed(result)) == ("risky", ["hard-rules"])
    assert [each.name for each in result.slices if each.fell] == ["rule 'Never promise a refund'"]


def test_a_users_own_guard_steers_and_gates(capsys):
    def model(prompt):
        return f"{parity(prompt, 1.0)}, damn it" if "Rude" in prompt else f"{parity(prompt, 0.5)}, I think"

    def polite(reply):
        return "damn" not in reply

    job = {"model": model, "guard": polite}
    compared = burnish.compare("{text}", "Rude. {text}", world.rows(), **job)
    assert (compared.verdict, failed(compared)) == ("risky", ["polite"])
    searched = burnish.optimize(world.SEED, world.rows(), optimizer=proposing(f"Rude. {world.SEED}"), **job)
    assert "Rude" not in searched.candidate
    with pytest.raises(burnish.BurnishError, match="raised on every reply: ZeroDivisionError"):
        burnish.compare("{text}", "Rude. {text}", world.rows(), model=model, guard=lambda reply: 1 / 0)


def test_a_task_files_guard_needs_trust(capsys):
    Path("checks.py").write_text("def fine(reply):\n    return True\n")
    Path("task.yaml").write_text(
        json.dumps({"prompt": world.SEED, "data": world.rows(), "guard": "checks.py:fine"})
    )
    assert run(["optimize", "task.yaml", "--dry-run"]) == 2
    assert "--trust" in capsys.readouterr().err
    assert run(["optimize", "task.yaml", "--dry-run", "--trust"]) == 0


def test_the_gate_fails_on_a_guard_unless_it_is_skipped(capsys):
    from server import Server, prompt_of

    Path("a.txt").write_text("Even or odd? Never show the item's number.\n\n{text}")
    Path("b.txt").write_text("Even or odd?\n\n{text}")
    with Server(lambda body: parity(prompt_of(body), 0.8)) as server:
        gate = ["compare", "a.txt", "b.txt", "--data", world.write_rows(), "--model", server.model]
        assert run([*gate, "--fail-if-worse", "--json"]) == 1
        guards = {each["name"]: each for each in json.loads(capsys.readouterr().out)["guards"]}
        assert run([*gate, "--fail-if-worse", "--skip-guard", "rules"]) == 0
    assert not guards["rules"]["held"] and "Never show" in guards["rules"]["detail"]
