import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from burnish.core.rows import Row
from burnish.data.split import distinct, split

seeds, shares = st.integers(0, 10**6), st.none() | st.floats(0, 0.9)


def make_rows(seed, repeats=True):
    """Skewed labels, and inputs that come again in another case or spacing, at times with another label."""
    rng = random.Random(seed)
    texts = [f"item {seed} {number}" for number in range(rng.randint(6, 150))]
    if repeats:
        texts += [rng.choice((text, text.upper(), f" {text}  ")) for text in rng.choices(texts, k=len(texts))]
    labels = rng.choices("abcd", (8, 4, 2, 1), k=len(texts))
    return [
        Row(number, text, label, {}) for number, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]


def inputs(rows):
    return [row.input.lower().strip() for row in rows]


@given(seeds, shares)
def test_each_input_is_on_one_side_and_counts_once_in_the_test(seed, size):
    rows = make_rows(seed)
    search, test = split(rows, size=size, seed=0)
    assert set(inputs(search)).isdisjoint(inputs(test)) and len(set(inputs(test))) == len(test)
    assert set(search) == {row for row in rows if inputs([row])[0] not in set(inputs(test))}
    wanted = round((0.4 if size is None else size) * len(set(inputs(rows))))
    assert len(test) == (0 if size is None and wanted < 4 else wanted)


@given(seeds, shares, seeds)
def test_neither_the_seed_nor_the_files_order_moves_the_test_rows(seed, size, other):
    rows = make_rows(seed)
    shuffled = random.Random(other).sample(rows, len(rows))
    first, second = split(rows, size=size, seed=0).test, split(shuffled, size=size, seed=other).test
    assert [(row.input, row.target) for row in first] == [(row.input, row.target) for row in second]


@given(seeds, st.integers(1, 5))
def test_a_smaller_test_is_the_start_of_a_larger_one(seed, size):
    rows = make_rows(seed)
    assert split(rows, size=size, seed=0).test == split(rows, size=5, seed=0).test[:size]


@given(seeds, st.floats(0.1, 0.9))
def test_each_label_is_held_out_in_proportion(seed, size):
    rows = make_rows(seed, repeats=False)
    test = split(rows, size=size, seed=0).test
    held = Counter(row.target for row in test)
    for label, count in Counter(row.target for row in rows).items():
        assert abs(held[label] - count * len(test) / len(rows)) <= 2.5


@given(seeds)
def test_given_test_rows_are_taken_out_of_the_search(seed):
    rows = make_rows(seed)
    search, test = split(rows, size=None, seed=0, test=[Row(1, rows[0].input.title(), "a", {})])
    assert len(test) == 1 and set(inputs(search)) == set(inputs(rows)) - set(inputs(rows[:1]))


def test_the_row_that_stands_for_a_group_is_not_chosen_by_its_label():
    rows = [Row(n, f"ticket {n}", "ab"[n % 2], {"customer": str(n // 2)}) for n in range(400)]
    chosen = distinct(rows, lambda row: row.fields["customer"])
    assert 80 < sum(row.target == "a" for row in chosen) < 120
