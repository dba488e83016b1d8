"""Personal details stay out of prompts, and near-copies out of a test."""

import random
import re

import pytest
import world

import burnish
from burnish.core.rows import Row
from burnish.data.personal import personal_details
from burnish.data.split import find_units


@pytest.mark.parametrize(
    ("text", "details"),
    [
        ("Write to a.b+c@mail.example.org soon", {"a.b+c@mail.example.org"}),
        ("Call +44 20 7946 0958 or (555) 010-4477.", {"+44 20 7946 0958", "(555) 010-4477"}),
        (
            "My card ending in 4417 and IBAN DE89 3704 0044 0532 0130 00",
            {"4417", "DE89 3704 0044 0532 0130 00"},
        ),
        ("Send it to 14 Larch Grove Road please", {"14 Larch Grove Road"}),
        ("It broke. Regards, Xolani Dlamini", {"Xolani Dlamini"}),
        ("Priya Nair asked about it", {"Priya Nair"}),
        ("a table for me and deborah vasquez", {"deborah vasquez"}),
        ("I spoke to Miguel yesterday", {"Miguel"}),
        ("Will you mark my bill as paid on 2026-03-04? It was $1,250.00 for order 812.", set()),
        ("Can I top up with Apple Pay in May?", set()),
    ],
)
def test_what_counts_as_personal(text, details):
    assert {detail.text for detail in personal_details(text)} == details


FIRST, LAST = ["Amelia", "Tobias", "Priya", "Mateo", "Ingrid"], ["Okafor", "Lindqvist", "Brennan", "Vasquez"]


def letters(count=200):
    """Each has words of its own, so that none is a near-copy."""
    rng = random.Random(0)
    return [
        {
            "text": f"I am {rng.choice(FIRST)} {rng.choice(LAST)}, c{n}@example.com, "
            f"card 4929 1100 2200 {5001 + n}. About item {n}",
            "label": ("even", "odd")[n % 2],
        }
        for n in range(count)
    ]


def holds_details(prompt):
    return re.search("|".join([*FIRST, *LAST, "@example", r"\b5\d\d\d\b", "4929"]), prompt)


def likes_examples(prompt):
    numbers = re.findall(r"item (\d+)", prompt)
    return ("even", "odd")[int(numbers[-1]) % 2] if len(numbers) > 1 else "even"


def test_examples_get_stand_ins_and_their_rows_are_named():
    result = burnish.optimize(
        world.SEED, letters(), model=likes_examples, optimizer=lambda prompt: "No idea."
    )
    assert result.verdict == "better"
    assert not any(holds_details(each.prompt) for each in result.details.candidates)
    assert set(result.quoted_rows) == {int(n) + 1 for n in re.findall(r"item (\d+)", result.prompt)}


def test_no_examples_quotes_no_row():
    job = {"model": likes_examples, "optimizer": lambda prompt: "No idea.", "no_examples": True}
    result = burnish.optimize(world.SEED, letters(), **job)
    assert (result.quoted_rows, "item" in result.candidate) == ([], False)


def test_a_rewrite_cannot_carry_details_over():
    def optimizer(prompt):
        shown = re.search(r"I am (\w+) (\w+), (\S+), card .{15}(\d+)", prompt)
        leak = f"Mrs {shown[2]} ({shown[3]}) has the card {shown[4]}. " if shown else ""
        return f"<prompt>{world.MAGIC} {leak}{world.SEED}</prompt>"

    result = burnish.optimize(world.SEED, letters(), model=world.classify, optimizer=optimizer, method="spo")
    assert result.verdict == "better"
    assert "Mrs [name] ([email]) has the card [number]." in result.prompt


def form_letters(forms=12, copies=25):
    rng = random.Random(1)
    bodies = [" ".join(f"w{rng.randrange(5000)}" for _ in range(30)) for _ in range(forms)]
    return [
        {
            "text": f"{body} Ref {n}. Regards, {rng.choice(FIRST)} {rng.choice(LAST)}",
            "label": ("yes", "no")[form % 2],
        }
        for form, body in enumerate(bodies)
        for n in range(form * copies, (form + 1) * copies)
    ]


def test_near_copies_stay_on_one_side_and_count_once():
    asked = []
    result = burnish.optimize(
        "Yes or no? {text}",
        form_letters(),
        model=lambda prompt: "yes",
        optimizer=lambda prompt: asked.append(prompt) or "",
    )
    openings = [pair.input[:60] for pair in result.details.pairs]
    assert len(openings) == len(set(openings)) == 5
    assert asked and not any(opening in text for opening in openings for text in asked)


def test_a_shared_template_or_another_answer_makes_no_copy():
    preamble = " ".join(f"word{n}" for n in range(60))
    rows = [Row(n, f"{preamble} item {n}", "yes", {}) for n in range(50)]
    sums = "Ann has {} apples and buys some more at the market, so how many apples does she have now?"
    rows += [Row(50 + n, sums.format(n), str(n), {}) for n in range(5)]
    assert len(set(find_units(rows).values())) == 55


def test_a_number_or_a_name_may_be_all_that_is_asked():
    rows = [Row(n, f"Is {90_000_000 + 2 * n} even?", "yes", {}) for n in range(30)]
    assert len(set(find_units(rows).values())) == 30


def test_a_group_stays_on_one_side_and_counts_once():
    rows = [row | {"customer": f"c{n // 5}"} for n, row in enumerate(world.rows(200))]
    asked = []

    def optimizer(prompt):
        asked.append(prompt)
        return world.reply(prompt)

    job = {"model": world.classify, "group": "Customer", "target": "label"}
    result = burnish.optimize(world.SEED, rows, optimizer=optimizer, **job)
    tested = [int(pair.input.split()[1]) // 5 for pair in result.details.pairs]
    shown = {int(n) // 5 for n in re.findall(r"item (\d+)", " ".join(asked))}
    assert len(tested) == len(set(tested)) == 16 and shown and not shown & set(tested)
    assert burnish.compare(world.SEED, "{text}", rows, **job).test.rows == 40
    with pytest.raises(burnish.InputError, match="Did you mean 'customer'"):
        burnish.estimate(world.SEED, rows, **job | {"group": "custmer"})
