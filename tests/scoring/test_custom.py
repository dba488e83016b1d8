import asyncio
import functools
import subprocess
import sys
import threading

import numpy as np
import pytest
import world

import burnish
from burnish.core.errors import BurnishError, InputError
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.metrics import custom
from burnish.scoring.metrics.custom.fingerprint import code_fingerprint
from burnish.scoring.metrics.custom.loading import load_function

ROW = Row(7, "IN", "GOLD", {"column": "CELL"})


def score(function):
    return asyncio.run(custom.CustomMetric(function).score(ROW, "OUT"))


def load_metric(spec):
    return load_function(spec, "metric")


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(
    "function",
    [
        lambda text: text == "OUT",
        lambda target, completion: (completion, target) == ("OUT", "GOLD"),
        lambda question, completion: (completion, question) == ("OUT", "IN"),
        lambda text, expected: (text, expected) == ("OUT", "GOLD"),
        lambda text, answer: (text, answer) == ("OUT", "GOLD"),
        lambda a, b: (a, b) == ("OUT", "GOLD"),
        lambda output, answer: (output, answer) == ("OUT", "GOLD"),
        lambda answer, expected: (answer, expected) == ("OUT", "GOLD"),
        lambda expected, output: (output, expected) == ("OUT", "GOLD"),
        lambda question, answer, prediction: (question, answer, prediction) == ("IN", "GOLD", "OUT"),
        lambda example, pred, trace=None: (example["column"], pred, trace) == ("CELL", "OUT", None),
        lambda output, /, *, row, input: (output, row, input) == ("OUT", {"column": "CELL"}, "IN"),
        lambda output, wanted, cut=0.5, **rest: (wanted, cut) == ("GOLD", 0.5),
        lambda output, wanted=None: wanted == "GOLD",
        functools.partial(lambda output, wanted, cut: (wanted, cut) == ("GOLD", 2), cut=2),
    ],
)
def test_arguments_are_bound_by_name(function):
    assert score(function).value == 1


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (False, Score(0, "OUT")),
        (np.True_, Score(1, "OUT")),
        (np.float32(0.5), Score(0.5, "OUT")),
        (1 + 1e-7, Score(1, "OUT")),
        ((0.5, "why"), Score(0.5, "OUT", "why")),
        ({"score": 1, "feedback": "why"}, Score(1, "OUT", "why")),
        (Score(0.5, "x", "why"), Score(0.5, "x", "why")),
        (None, Score(None, None, "The metric returned None.")),
        (float("nan"), Score(None, None, "The metric returned nan.")),
    ],
)
def test_results(result, expected):
    async def later(output):
        return result

    assert score(lambda output: result) == score(later) == expected


@pytest.mark.parametrize("result", [85, -0.1, float("inf"), "1", [1], {"grade": 1}, Score(2), np.ones(2)])
def test_a_wrong_result_stops_the_run(result):
    with pytest.raises(BurnishError, match=r"row 7\. Return True or False"):
        score(lambda output: result)


@pytest.mark.parametrize("error", [KeyError("x"), SystemExit(1), StopIteration(), TimeoutError("own")])
def test_a_metric_that_throws_gives_0(error):
    def metric(output):
        raise error

    result = score(metric)
    assert (result.value, result.error) == (0, True)
    assert type(error).__name__ in result.feedback
    assert "test_custom.py, line" in result.feedback


def test_a_metric_that_hangs_leaves_the_row_unscored(monkeypatch):
    monkeypatch.setattr(custom, "TIMEOUT", 0.02)
    release = threading.Event()

    async def waits(output):
        await asyncio.Event().wait()

    for metric in (lambda output: release.wait(), waits):
        assert score(metric) == Score(None, None, "The metric gave no result within 0.02 seconds.")
    release.set()


def test_a_hung_metric_does_not_block_exit():
    program = (
        "import asyncio, time; from burnish.scoring.metrics import custom\n"
        "custom.TIMEOUT, scorer = 0.01, custom.CustomMetric(lambda output: time.sleep(600)).score\n"
        "assert asyncio.run(scorer(custom.Row(1, '', '', {}), '')).value is None"
    )
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_a_file_is_loaded_with_its_siblings_and_an_edit_is_noticed(tmp_path):
    (tmp_path / "beside_the_metric.py").write_text("HALF = 0.5")
    file = tmp_path / "json.py"
    source = "from beside_the_metric import HALF\nSCALE = {}\ndef grade(output): return HALF * SCALE"
    seen = []
    for scale in (1, 1, 2):
        file.write_text(source.format(scale))
        metric = load_metric(f"{file}:grade")
        seen.append((score(metric).value, code_fingerprint(metric)))
    assert [value for value, _ in seen] == [0.5, 0.5, 1]
    assert seen[0][1] == seen[1][1] != seen[2][1]


def test_a_function_with_no_file_is_known_by_its_code():
    prints = [code_fingerprint(eval(f"lambda output: output in {{'a', '{x}'}}")) for x in "bbc"]
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("def grade(output): ...", ":grad", "Did you mean 'grade'"),
        ("def grade(output): ...", "", "FILE.py:FUNCTION"),
        ("def grade(:", ":grade", "SyntaxError.*line 1"),
        ("\nimport not_installed_here", ":grade", "ModuleNotFoundError.*line 2"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, source, name, message):
    (tmp_path / "m.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_metric(f"{tmp_path / 'm.py'}{name}")


def test_a_drive_letter_is_part_of_the_path():
    with pytest.raises(InputError, match=r"file C:\\absent\\m.py does not exist"):
        load_metric(r"C:\absent\m.py:grade")


@pytest.mark.parametrize(
    ("names", "unclear"),
    [
        ("output, target, context", "context"),
        ("wanted, output", "wanted"),
    ],
)
def test_an_unknown_name_is_never_guessed_against_a_known_one(names, unclear):
    with pytest.raises(InputError, match=repr(unclear)):
        score(eval(f"lambda {names}: 1"))


@pytest.mark.parametrize("known", ["expected", "reference", "question"])
def test_the_only_unknown_name_takes_the_output(known):
    job = {"data": [{"q": "Capital?", "answer": "Paris"}], "model": lambda prompt: "Lyon"}
    assert burnish.evaluate("{q}", metric=eval(f"lambda {known}, got: got == 'Lyon'"), **job).score == 1


@pytest.mark.parametrize("name", ["label", "exact", "judge"])
def test_a_metric_may_share_a_built_in_ones_name(name):
    def metric(output, target):
        return output == target, "Count again."

    def optimizer(prompt):
        asked.append(prompt)
        return world.reply(prompt)

    asked, metric.__name__ = [], name
    job = {"model": world.function(), "optimizer": optimizer, "method": "spo", "rounds": 1}
    result = burnish.optimize(world.SEED, world.rows(), metric=metric, **job)
    assert result.metric == f"{name} (custom)"
    assert "Feedback: Count again." in asked[0]


@pytest.mark.parametrize("carried", ["closure", "default"])
def test_a_resume_refuses_a_metric_that_carries_another_value(carried):
    def make(least):
        if carried == "closure":
            return lambda output: len(output) > least
        return lambda output, least=least: len(output) > least

    model = world.function()
    burnish.optimize(world.SEED, world.rows(), model=model, metric=make(3), budget_calls=50, out="run")
    with pytest.raises(InputError, match="has changed"):
        burnish.resume("run", model=model, metric=make(2), budget_calls=90)
    assert burnish.resume("run", model=model, metric=make(3), budget_calls=90).budget.calls == 90
