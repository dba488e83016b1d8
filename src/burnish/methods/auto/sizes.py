"""How many rows fit in so many tokens."""

import math
from collections.abc import Iterable
from dataclasses import replace

from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.core.usage import Budget
from burnish.providers.backend import Backend
from burnish.search.proposing.optimizer import prompt_tokens
from burnish.search.search import Search

_GROWTH_SHARE = 0.6  # of the budget that is left
_REPLY_TOKENS = 1024  # that are kept for the optimizer to write
_BYTES_A_TOKEN = 4
_REQUEST_TOKENS = 550  # of a request, beside the prompt and the rows


def row_tokens(row: Row) -> int:
    return (len(row.input.encode()) + len((row.target or "").encode())) // _BYTES_A_TOKEN + 4


def take(rows: Iterable[Row], tokens: float) -> list[Row]:
    """The rows that fit, in order. One that is too long is passed over."""
    taken = []
    for row in rows:
        if row_tokens(row) <= tokens:
            taken.append(row)
            tokens -= row_tokens(row)
    return taken


def readable_tokens(search: Search, share: float) -> float:
    """How much the optimizer can be given to read, for this share of the budget that is left."""
    return _input_tokens(search.optimizer.model.backend, search.evaluator.meter.left * share)


def request_room(search: Search, prompts: Prompts) -> float:
    """The most tokens of rows that one request about these prompts can hold, and still be sent.

    A call is sent only if the budget covers the most that it could cost: a token for every byte, and a long
    reply.
    """
    model = search.optimizer.model
    long_reply = max(_REPLY_TOKENS, 2 * model.measured.call_cost(0, 0).output_tokens)
    longest_reply = model.backend.call_cost(0, min(model.config.max_tokens, long_reply))
    most_bytes = _input_tokens(model.backend, search.evaluator.meter.left - longest_reply)
    return most_bytes / _BYTES_A_TOKEN - prompt_tokens(prompts) - _REQUEST_TOKENS


def testable_growth(search: Search) -> float:
    """By how many tokens the leader may grow, if the budget is still to cover its test."""
    allowed = search.evaluator.meter.left * _GROWTH_SHARE
    calls = search.test_rows * search.evaluator.samples
    return _input_tokens(search.evaluator.target.backend, allowed) / calls if calls else math.inf


def _input_tokens(backend: Backend, allowed: Budget) -> float:
    thousand = replace(backend.call_cost(1000, 0), calls=0)
    return 1000 * allowed.fits(thousand)
