"""48 routing rules that only the labelled rows reveal. This tests logic, and says nothing of quality."""

import random
import re

import pytest

import burnish

TEAMS = ["amber", "birch", "cedar", "delta", "ember", "fjord"]
RULES = {f"topic{number}x": TEAMS[number * 5 % 7 % 6] for number in range(48)}
SEED = f"Which team takes this ticket: {', '.join(TEAMS)}? Reply with the team alone.\n\nTicket: {{text}}"
FILLER = [f"word{number}" for number in range(300)]


def tickets(count, seed):
    """Some topics are far commoner than others."""
    draw = random.Random(seed)
    topics = draw.choices(list(RULES), [1 / (rank + 4) for rank in range(len(RULES))], k=count)
    return [{"text": " ".join([*draw.sample(FILLER, 12), each]), "team": RULES[each]} for each in topics]


def target(prompt):
    """It follows a rule that is written out, and learns nothing from examples."""
    topic = re.findall(r"topic\d+x", prompt)[-1]
    rule = re.search(rf"{topic} goes to (\w+)", prompt)
    return rule[1] if rule else TEAMS[0]


def optimizer(prompt):
    """It writes a rule for every row that it is shown, and knows nothing else."""
    current, _, evidence = prompt.partition("</prompt>")
    topics = dict.fromkeys(re.findall(r"topic\d+x", evidence))
    rules = [f"{topic} goes to {RULES[topic]}." for topic in topics if f"{topic} goes to" not in current]
    return "<add>{}</add>".format("\n".join(rules))


@pytest.mark.parametrize("seed", range(5))
def test_auto_learns_nearly_all_of_them_within_60k_tokens(seed):
    job = {"model": target, "optimizer": optimizer, "budget_tokens": 60_000, "test_size": 0, "seed": seed}
    result = burnish.optimize(SEED, tickets(600, seed), **job)
    unseen = tickets(1000, "unseen")
    right = sum(target(result.candidate.replace("{text}", row["text"])) == row["team"] for row in unseen)
    assert result.usage.tokens <= 60_000
    assert right > 930
