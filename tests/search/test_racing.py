import asyncio
import random

from burnish.core.errors import OutOfBudget
from burnish.search.racing import Race, lead


def run(table, first=12, holder=None, **options):
    depths = dict.fromkeys(table, 0)

    async def measure(entrants, rows):
        depths.update(dict.fromkeys(entrants, rows))
        return [table[entrant][:rows] for entrant in entrants]

    race = Race(measure, len(next(iter(table.values()))), first, **options)
    return asyncio.run(race.run(list(table), holder)), depths


def coin(chance, seed, rows=200):
    rng = random.Random(seed)
    return [float(rng.random() < chance) for _ in range(rows)]


def test_fifty_close_entrants_cost_under_a_fifth_of_exhaustive_scoring():
    standings, depths = run({n: coin(0.5, n) for n in range(50)}, holder=0)
    assert sum(depths.values()) <= 50 * 200 / 5
    assert sorted(standing.entrant for standing in standings) == list(range(50))


def test_a_clear_winner_ends_the_race_early():
    standings, depths = run({n: coin(0.95 if n == 7 else 0.2, n) for n in range(20)})
    assert standings[0].entrant == 7
    assert max(depths.values()) <= 50


def test_the_worst_come_last_with_their_first_batch():
    standings, _ = run({"bad": [0.0] * 100, **{n: coin(0.7, n, 100) for n in range(9)}})
    assert standings[-1][:2] == ("bad", 12)


def test_a_first_batch_of_all_rows_is_exhaustive():
    table = {n: coin(0.5, n) for n in range(10)}
    standings, depths = run(table, first=200)
    assert set(depths.values()) == {200}
    assert standings[0].entrant == max(table, key=lambda n: sum(table[n]))


def test_a_failed_call_tilts_nothing():
    # Both fail the hard rows, but one of them could not be scored on those.
    table = {"plain": [1.0, 0.0] * 6, "lucky": [1.0, None] * 6}
    assert run(table)[0][0].entrant == "plain"


def test_an_entrant_that_is_mostly_unscored_cannot_win():
    standings, _ = run({"gappy": [1.0] + [None] * 11, "poor": [0.0] * 12})
    assert [(each.entrant, each.fate) for each in standings] == [
        ("poor", ""),
        ("gappy", "could not be scored"),
    ]


def test_of_two_equals_the_lighter_wins():
    standings, _ = run(
        {"longer": [1.0] * 12, "short": [1.0] * 12}, handicap=lambda name, rows: len(name) / 1000
    )
    assert standings[0].entrant == "short"


def test_no_batch_is_run_that_cannot_be_afforded():
    _, depths = run({n: coin(0.5, n) for n in range(8)}, affordable=lambda entrants, rows: rows <= 30)
    assert 12 < max(depths.values()) <= 30


def test_running_out_in_a_batch_keeps_the_standings_so_far():
    async def measure(entrants, rows):
        if rows > 12:
            raise OutOfBudget
        return [[float(row <= entrant) for row in range(rows)] for entrant in entrants]

    standings = asyncio.run(Race(measure, 100, 12).run(range(6)))
    assert [each.entrant for each in standings] == [5, 4, 3, 2, 1, 0]


def test_a_few_lucky_rows_are_not_a_clear_lead():
    assert lead([1, 1, 1, 0], [0, 0, 0, 0]) < 2 < lead([1] * 12, [0] * 12)
