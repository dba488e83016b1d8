"""The goal `cheaper`: a shorter prompt, or a cheaper model, that is no worse."""

import re

import pytest
import world
from server import Server, prompt_of

import burnish
from burnish.core.prompts import Prompts
from burnish.evaluation.guards.rules import hard_rules_in
from burnish.methods.shorten.passages import passages, without
from burnish.run.choose import choose_task
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings

CARDS = "Never copy card numbers into your reply."
SIGNED = "Our shop opened in a barn."
PADDING = [
    f"Our {thing} {quality} and {other}."
    for thing, quality, other in zip(
        [
            "staff",
            "shelves",
            "vans",
            "gardens",
            "windows",
            "lamps",
            "carpets",
            "ladders",
            "kettles",
            "benches",
            "clocks",
            "mirrors",
        ],
        [
            "smile",
            "gleam",
            "hurry",
            "bloom",
            "shine",
            "glow",
            "stretch",
            "wobble",
            "whistle",
            "creak",
            "tick",
            "sparkle",
        ],
        [
            "sing",
            "sag",
            "rattle",
            "rustle",
            "rattle",
            "flicker",
            "fray",
            "lean",
            "steam",
            "splinter",
            "chime",
            "crack",
        ],
        strict=True,
    )
]
PADDED = "\n".join(
    ["Is this number even or odd?", SIGNED, *PADDING[:6], world.MAGIC, *PADDING[6:], CARDS, "", "{text}"]
)


def target(prompt):
    """Always right with the magic sentence, and half the time without."""
    number = int(re.findall(r"item (\d+)", prompt)[-1])
    is_wrong = world.MAGIC not in prompt and world.chance(number) < 0.5
    return ("even", "odd")[(number + is_wrong) % 2]


def expert(prompt):
    return target(f"{world.MAGIC} {prompt}")


def proposing(text):
    return lambda prompt: f"<prompt>{text}</prompt>"


def shorten(prompt=PADDED, rows=120, **settings):
    usual = {"model": target, "optimizer": proposing(prompt), "goal": "cheaper", "margin": 5}
    return burnish.optimize(prompt, world.rows(rows), **usual | settings)


def test_code_alone_cuts_padding_and_keeps_what_matters():
    result = shorten(lock=SIGNED)
    assert (result.verdict, result.method, result.test.rows) == ("no_worse", "shorten", 84)
    assert all(text in result.prompt for text in (world.MAGIC, CARDS, SIGNED, "\n\n{text}"))
    assert len(result.prompt) < len(PADDED) / 2
    before, after = result.details.per_1000_calls
    assert result.saving.tokens == before.tokens - after.tokens > 50_000
    assert "Left out or reworded" in next(each.detail for each in result.guards if each.name == "rules")


def test_a_condensed_prompt_gets_back_the_rule_that_it_lost():
    result = shorten(optimizer=proposing(f"Even or odd? {world.MAGIC}\n\n{{text}}"))
    assert (result.verdict, result.prompt) == ("no_worse", f"Even or odd? {world.MAGIC}\n{CARDS}\n\n{{text}}")


def test_a_condensed_prompt_that_does_harm_is_soon_dropped():
    result = shorten(optimizer=proposing("Even or odd?\n\n{text}"))
    harmful = next(each for each in result.details.candidates if each.origin == "condensed")
    assert "behind the original" in harmful.fate and harmful.rows < 30
    assert world.MAGIC in result.prompt


def test_too_few_rows_are_told_before_and_after():
    guess = burnish.estimate(PADDED, world.rows(120), model=target, goal="cheaper")
    assert (guess.margin, guess.test_rows, guess.fewest_rows) == (0.02, 84, 184)
    result = shorten(margin=2)
    assert (result.verdict, result.prompt, result.test.gain) == ("unproven", PADDED, 0)
    assert result.test.rows_to_settle == 218  # at the second look's stricter level


def test_a_shorter_prompt_whose_replies_cost_more_is_not_chosen():
    def wordy(prompt):
        return target(prompt) + ("" if SIGNED in prompt else " " * 2000)

    assert SIGNED in shorten(model=wordy).prompt


def test_replies_that_vary_in_length_hide_a_small_saving_only_from_the_verdict():
    def rambling(prompt):
        return target(prompt) + " " * int(40_000 * world.chance(prompt))

    result = shorten(model=rambling, rows=60, margin=10)
    assert len(result.candidate) < len(PADDED)
    assert (result.verdict, result.saving.cheaper, result.test.gain) == ("no_gain", False, 0)


def test_a_gain_is_better_only_if_it_is_cheaper_too():
    def distracted(prompt):
        return target(prompt.replace(world.MAGIC, "") if SIGNED in prompt else prompt)

    assert shorten(model=distracted, lock=world.MAGIC).verdict == "better"
    longer = shorten(world.SEED, optimizer=proposing(f"{world.MAGIC} {world.SEED}"), method="opro")
    assert longer.test.interval[0] > 0
    assert (longer.verdict, longer.prompt, longer.saving.cheaper) == ("no_gain", world.SEED, False)


def test_each_text_that_may_be_edited_is_shortened():
    system = "\n".join(["Sort numbers.", *PADDING])
    result = shorten(system=system, edit="both", optimizer=lambda prompt: "")
    assert result.verdict == "no_worse"
    assert len(result.prompts["system"]) < len(system) / 2 and len(result.prompts["user"]) < len(PADDED)


def test_a_programs_prompts_are_condensed():
    def program(prompts, row, llm):
        llm(f"{prompts['plan']} {row['text']}")
        return llm(f"{prompts['decide']} {row['text']}")

    def optimizer(prompt):
        return f"<prompt>{world.MAGIC if world.MAGIC in world.last_prompt(prompt) else 'Think.'}</prompt>"

    prompts = {"plan": " ".join(PADDING), "decide": " ".join([*PADDING[::-1], world.MAGIC])}
    result = shorten(prompts, rows=40, margin=15, program=program, optimizer=optimizer)
    assert (result.verdict, result.prompts) == ("no_worse", {"plan": "Think.", "decide": world.MAGIC})


def test_many_small_texts_are_condensed_together():
    def program(prompts, row, llm):
        return llm(" ".join([*prompts.values(), row["text"]]))

    prompts = {f"step_{number}": sentence for number, sentence in enumerate(PADDING)}
    result = shorten(
        prompts, rows=40, margin=15, program=program, model=expert, optimizer=proposing("Be careful.")
    )
    assert (result.verdict, set(result.prompts.values())) == ("no_worse", {"Be careful."})


def test_one_prompt_for_several_models_must_be_no_worse_on_each():
    def clone(prompt):
        return target(prompt)

    optimizer = proposing(f"{world.MAGIC} {world.SEED}")
    job = {"baseline_model": expert, "optimizer": optimizer, "no_examples": True, "margin": 10}
    result = burnish.optimize(world.SEED, world.rows(120), model=[target, clone], **job)
    assert [each.verdict for each in result.parts] == ["no_worse"] * 3


def test_an_extended_run_looks_again_more_strictly(tmp_path):
    models = {"model": target, "optimizer": proposing(PADDED)}
    first = shorten(budget_calls=200, out=tmp_path / "run", **models)
    second = burnish.resume(tmp_path / "run", budget_calls=900, **models)
    assert (first.verdict, first.test.look) == ("unproven", 1)
    assert (second.test.look, second.test.confidence, second.test.margin) == (2, 0.975, 0.05)


@pytest.mark.parametrize(
    ("baseline_price", "verdict"), [(10, "no_worse"), (1, "no_gain")], ids=["dear", "as cheap"]
)
def test_a_cheap_model_replaces_a_dear_one(baseline_price, verdict):
    def answer(body):
        return [(expert if body["model"] == "big" else target)(prompt_of(body))]

    with Server(answer) as server:
        small, big = (
            ModelSpec(model=f"{name}@{server.url}", price={"input": price, "output": price})
            for name, price in (("small", 1), ("big", baseline_price))
        )
        result = burnish.optimize(
            world.SEED,
            world.rows(120),
            model=small,
            baseline_model=big,
            optimizer=proposing(f"{world.MAGIC} {world.SEED}"),
            no_examples=True,
            margin=10,
        )
    assert (result.verdict, result.method, result.test.original, result.test.gain) == (verdict, "auto", 1, 0)
    assert result.baseline_model.startswith("big") and world.MAGIC in result.candidate
    assert (result.saving.usd > 0) == (verdict == "no_worse")


def test_the_original_on_a_cheaper_model_is_tested_like_any_other():
    result = burnish.optimize(
        world.SEED,
        world.rows(100),
        model=target,
        baseline_model=expert,
        optimizer=lambda prompt: "",
        no_examples=True,
    )
    assert (result.candidate, result.verdict) == (world.SEED, "no_gain")
    assert result.test.interval[1] < 0


@pytest.mark.parametrize("method", ["auto", "opro"])
def test_no_finalist_is_over_the_limit_though_the_original_is_best(method):
    def needs_it_all(prompt):
        return target(prompt if PADDED[:-6] in prompt else prompt.replace(world.MAGIC, ""))

    result = shorten(goal="better", model=needs_it_all, max_length=30, method=method)
    assert (result.verdict, result.prompt) == ("no_gain", PADDED)
    assert len(result.candidate.split()) <= 30 and CARDS in result.candidate


def test_a_limit_that_nothing_fits_is_told():
    result = shorten(max_length=8)
    assert any("No sound version of the prompt fits in 8 words" in each for each in result.details.notices)


def test_hard_rules_are_known_by_their_words_or_their_heading():
    text = (
        "We care. It is not easy.\nNever do these:\n- Promise refunds.\n\nTips:\n- Smile.\nReply in French."
    )
    assert [each.text for each in hard_rules_in(text)] == [
        "- Promise refunds.",
        "Reply in French.",
    ]


def test_cutting_leaves_structure_whole_and_no_gaps():
    kept = "```\nBe calm.\n```\n<tips>\n</tips>\n\nThe note:\n{text}"
    text = f"Sort it. Be kind.\n\n1. Look. Think.\n2. Decide.\n\n{kept.replace('<tips>', '<tips>\nSmile.')}"
    task = choose_task(Settings(prompt=text, data=world.rows()))
    found = passages(task, task.prompts)
    assert without(task.prompts, found) == Prompts({"system": "", "user": f"Sort it.\n\n{kept}"})
    assert "\n2. Decide.\n" in without(task.prompts, found[:3])["user"]
