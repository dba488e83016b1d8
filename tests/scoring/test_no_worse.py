"""The test that a loss is under a margin."""

import runpy
from collections import Counter
from pathlib import Path

import pytest

from burnish.evaluation.macro_f1 import change_of_f1
from burnish.evaluation.stats import fewest_rows_within, paired_interval, rows_to_settle, typical_rows_within

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "no_worse.py"))
SCENARIOS, passes = SIMULATION["SCENARIOS"], SIMULATION["passes"]


@pytest.mark.parametrize(
    "name",
    ["0/1, accuracy 99%, no other row differs", "0/1, accuracy 95%, 1% differ", "graded, a few rows fail"],
)
def test_a_prompt_that_is_worse_by_the_margin_seldom_passes_at_any_look(name):
    assert passes(SCENARIOS[name], 100, 0.05, 0.05, runs=200, looks=2).any(axis=1).mean() <= 0.05


def test_the_typical_rows_pass_an_equal_prompt_four_times_in_five():
    scenario = SCENARIOS["0/1, accuracy 90%, 5% differ"]
    power = passes(scenario, typical_rows_within(0.05), 0, 0.05, runs=400, looks=1).mean()
    assert power == pytest.approx(0.8, abs=0.07)


def test_rows_that_do_not_differ_prove_little_until_there_are_many():
    rows = fewest_rows_within(0.02)
    assert 0.98**rows == pytest.approx(0.025, rel=0.05)  # the chance that so many miss a loss of 2 points
    assert paired_interval([1] * (rows - 1), [1] * (rows - 1))[0] <= -0.02
    assert rows_to_settle([1] * 10, [1] * 10, margin=0.02) == rows
    assert rows_to_settle([1] * 10, [1] * 9 + [0], margin=0.02) is None


def test_macro_f1_allows_for_an_unseen_mistake_that_costs_two_labels():
    low, _ = change_of_f1(Counter({(label,) * 3: 25 for label in "abcd"}), 0.05).interval
    assert low == pytest.approx(paired_interval([1] * 100, [1] * 100)[0], abs=0.004)
