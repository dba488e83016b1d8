import numpy as np
import pytest
from scipy import stats

from burnish.evaluation.stats import (
    look_alpha,
    mean_interval,
    paired_interval,
    rows_to_settle,
    smallest_provable_gain,
    typical_provable_gain,
)


def paired(fixed, broken, rows):
    same = [1] * (rows - fixed - broken)
    return [0] * fixed + [1] * broken + same, [1] * fixed + [0] * broken + same


@pytest.mark.parametrize("look", [1, 2])
def test_right_or_wrong_scores_get_the_verdict_of_mcnemars_exact_test(look):
    alpha = look_alpha(look)
    for fixed in range(1, 25):
        for broken in range(10):
            p = stats.binom.cdf(broken, fixed + broken, 0.5)
            if abs(p / (alpha / 2) - 1) > 0.03:
                assert (paired_interval(*paired(fixed, broken, 50), alpha=alpha)[0] > 0) == (p < alpha / 2)


@pytest.mark.parametrize(("right", "rows"), [(0, 1), (0, 10), (3, 10), (20, 20), (700, 1000)])
def test_mean_interval_is_clopper_pearson_on_right_or_wrong_scores(right, rows):
    exact = stats.binomtest(right, rows).proportion_ci()
    assert mean_interval([1] * right + [0] * (rows - right)) == pytest.approx(tuple(exact), abs=0.004)


def test_the_approximation_matches_sampled_weights():
    rng = np.random.default_rng(0)
    scores = rng.beta(0.5, 2, 12)
    weights = rng.dirichlet(np.ones(13), 50_000)
    low, high = np.quantile(weights @ [*scores, 0], 0.025), np.quantile(weights @ [*scores, 1], 0.975)
    assert mean_interval(scores) == pytest.approx((low, high), abs=0.005)


def test_many_smooth_scores_get_about_the_t_interval():
    before, after = np.random.default_rng(0).random((2, 100_000))
    expected = stats.ttest_rel(after, before).confidence_interval()
    assert paired_interval(before, after) == pytest.approx(tuple(expected), abs=5e-5)


def test_a_small_steady_gain_on_few_rows_could_hide_rare_failures():
    assert paired_interval([0.9] * 20, [0.95] * 20)[0] < 0 < paired_interval([0.9] * 200, [0.95] * 200)[0]


@pytest.mark.parametrize("rows", [0, 1, 2, 1000])
def test_no_change_gives_an_interval_around_zero(rows):
    low, high = paired_interval([0.5] * rows, [0.5] * rows)
    assert -1 <= low < 0 < high <= 1
    assert low == pytest.approx(-high)


@pytest.mark.parametrize(("before", "after"), [([0], [0, 1]), ([0], [2]), ([0], [float("nan")])])
def test_bad_scores_are_refused(before, after):
    with pytest.raises(ValueError, match="must be"):
        paired_interval(before, after)


def test_each_look_is_stricter():
    assert [look_alpha(look) for look in (1, 2, 3)] == [0.05, 0.025, 0.0125]


def test_provable_gains():
    assert [smallest_provable_gain(rows) for rows in (0, 5, 6, 100)] == [None, None, 1, 0.06]
    assert [typical_provable_gain(rows) for rows in (0, 5, 20, 100)] == [1, 1, 0.3, 0.11]


def test_rows_to_settle():
    before, after = paired(6, 3, 40)
    times = rows_to_settle(before, after) // 40
    assert paired_interval(before * (times - 1), after * (times - 1))[0] < 0
    assert paired_interval(before * (times + 1), after * (times + 1))[0] > 0
    assert rows_to_settle(*paired(3, 3, 40)) is None
    assert rows_to_settle([], []) is None
