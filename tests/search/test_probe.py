import random

import pytest

from burnish.evaluation.objective import Objective
from burnish.search.procedure import DEFAULT, PUBLISHED
from burnish.search.shaping.objective import Shaped
from burnish.search.shaping.probe import infer_preference, trend
from burnish.task.settings import Settings


def planted(rng, effect, questions=8):
    """Three guidances a style. Questions differ far more than styles do."""
    levels = [rng.gauss(0.5, 0.2) for _ in range(questions)]
    return [
        [[level + side * effect / 2 + rng.gauss(0, 0.05) for _ in range(3)] for level in levels]
        for side in (-1, 1)
    ]


@pytest.mark.parametrize("preference", [1, 0, -1])
def test_a_planted_preference_is_found(preference):
    rng = random.Random(0)
    found = [infer_preference(*planted(rng, 0.08 * preference))[0] for _ in range(300)]
    assert found.count(preference) >= 0.9 * 300


def test_equal_scores_show_no_preference():
    assert infer_preference([[0.3] * 3] * 5, [[0.3] * 3] * 5) == (0, 0.0, 1.0)


def test_a_question_that_one_style_could_not_score_is_left_out():
    assert infer_preference([[0.1, 0.1], []], [[0.9, 0.9], [0.0, 0.0]])[0] == 1


def test_a_weak_trend_counts_only_under_the_paper():
    history = [0.1, 0.5, 0.9, 0.3], [0.5, 0.2, 0.6, 0.5]
    assert (trend(*history, PUBLISHED.least_trend), trend(*history, DEFAULT.least_trend)) == (1, 0)


@pytest.mark.parametrize(("prefer", "bonus"), [("creative", 0.025), ("conservative", -0.06), ("none", 0)])
def test_the_papers_shaped_score(prefer, bonus):
    assert Shaped(Objective(), Settings(prefer=prefer), PUBLISHED).bonus(0.8) == pytest.approx(bonus)
