import asyncio
import random

from hypothesis import given
from hypothesis import strategies as st

from burnish.core.errors import OutOfBudget
from burnish.search.racing import Race

tables = st.tuples(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 120), st.integers(2, 16))


def make_table(seed, entrants, rows, missing=0.0):
    rng = random.Random(seed)
    return {
        entrant: [None if rng.random() < missing else float(rng.random() < skill) for _ in range(rows)]
        for entrant, skill in enumerate(rng.random() for _ in range(entrants))
    }


def race(table, first, most=10**9):
    """The standings, and how many rows each entrant was scored on."""
    met = dict.fromkeys(table, 0)

    async def measure(entrants, rows):
        if any(met.values()) and sum(met.values()) + sum(rows - met[each] for each in entrants) > most:
            raise OutOfBudget
        met.update(dict.fromkeys(entrants, rows))
        return [table[each][:rows] for each in entrants]

    return asyncio.run(Race(measure, len(table[0]), first).run(list(table), 0)), met


@given(tables, st.sampled_from([0, 0.1, 0.7]), st.integers(0, 2000))
def test_everyone_is_ranked_once_and_behind_those_that_met_more_rows(shape, missing, most):
    *size, first = shape
    standings, met = race(table := make_table(*size, missing), first, most)
    assert sorted(each.entrant for each in standings) == list(table)
    depths = [each.rows for each in standings]
    assert depths == sorted(depths, reverse=True) == [met[each.entrant] for each in standings]
    assert depths[0] <= len(table[0])


@given(tables)
def test_an_entrant_that_is_never_worse_on_a_row_wins(shape):
    *size, first = shape
    table = make_table(*size)
    table = {0: table[0], "best": [1.0] * len(table[0])} | table
    winner = race(table, first)[0][0]
    assert all(table[winner.entrant][: winner.rows])  # it, or the holder if that tied it on every row


@given(tables)
def test_the_winner_has_the_best_mean_of_those_that_finished(shape):
    *size, first = shape
    table = make_table(*size)
    for standings, _ in (race(table, first), race(table, len(table[0]))):
        depth = standings[0].rows
        totals = [sum(table[each.entrant][:depth]) for each in standings if each.rows == depth]
        assert totals == sorted(totals, reverse=True)


@given(tables)
def test_a_race_of_many_costs_far_less_than_scoring_all(shape):
    _, met = race(make_table(shape[0], 40, 200), 8)
    assert sum(met.values()) < 40 * 200 / 3
