import itertools
import re

import world

import burnish


def target(liked, disliked=""):
    """Right on the rows that a liked word unlocks, and on none with the disliked word."""

    def model(prompt):
        number = int(re.findall(r"item (\d+)", prompt)[-1])
        share = 0 if disliked and disliked in prompt else max(v for k, v in liked.items() if k in prompt)
        return ("even", "odd")[(number + (world.chance(number) >= share)) % 2]

    return model


def optimize(*models, words, **settings):
    turns = itertools.cycle(words)
    return burnish.optimize(
        world.SEED,
        world.rows(300),
        model=list(models),
        optimizer=lambda prompt: f"<prompt>{next(turns)} {world.SEED}</prompt>",
        **{"rounds": 1, "candidates": 8, "concurrency": 1} | settings,
    )


def test_the_shared_prompt_is_good_on_all_though_it_is_best_on_none():
    one = target({"": 0.3, "Apple": 1.0, "Cherry": 0.9}, "Berry")
    two = target({"": 0.3, "Berry": 1.0, "Cherry": 0.9}, "Apple")
    result = optimize(one, two, words=["Cherry.", "Apple.", "Berry."], rounds=2, candidates=2)
    shared = result.shared
    assert [each.prompt.split()[0] for each in (*result.models, shared)] == ["Apple.", "Berry.", "Cherry."]
    assert shared.verdict == "better"
    assert [test.gain > 0.4 for test in shared.by_model.values()] == [True, True]
    assert burnish.export(shared.run_dir).strip() == shared.prompt
    assert burnish.load(result.run_dir).shared.test == shared.test
    assert "details" not in result.summary()["shared"]


def test_a_prompt_that_one_model_pays_for_is_not_offered():
    result = optimize(target({"": 0.1, "Apple": 1.0}), target({"": 0.3}, "Apple"), words=["Apple."])
    assert result.models[0].verdict == "better"
    assert (result.shared.verdict, result.shared.prompt) == ("no_gain", world.SEED)


def test_it_stays_inside_the_budget():
    models = (target({"": 0.3, "Cherry": 0.9}) for _ in range(2))
    result = optimize(*models, words=["Cherry."], budget_calls=700)
    assert result.usage.calls <= 700
    assert result.shared.verdict == "better"
