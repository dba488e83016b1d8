"""From a model's likeliest first tokens to a weight for each possible answer."""

import math
from collections import defaultdict

TOP_TOKENS = 20  # the most first tokens that endpoints report


def weigh(options: tuple[str, ...], top: list[tuple[str, float]]) -> tuple[float, ...] | None:
    """The log-probability of each option, or None where the tokens cannot tell the options apart.

    Args:
        options: The possible answers.
        top: The likeliest first tokens, each with its log-probability.
    """
    spellings = defaultdict(list)
    for token, value in top:
        if word := token.lstrip("Ġ▁").strip().casefold():  # some servers show the tokenizer's own space
            spellings[word].append(value)
    openings = []  # for each option, the longest token that it begins with
    for option in options:
        fitting = [word for word in spellings if option.strip().casefold().startswith(word)]
        openings.append(max(fitting, key=len, default=""))
    weights = {word: _log_sum(spellings[word]) for word in openings if word}
    if not weights:
        return None
    likeliest = max(weights, key=lambda word: weights[word])
    if openings.count(likeliest) > 1:  # as with the options 1 and 10
        return None
    unlisted = min(value for _, value in top) - math.log(2)
    return tuple(weights.get(word, unlisted) for word in openings)


def _log_sum(values: list[float]) -> float:
    peak = max(values)
    return min(peak + math.log(sum(math.exp(value - peak) for value in values)), 0.0)
