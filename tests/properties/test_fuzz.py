"""A short pass of the fuzzer, and the inputs on which it has found a fault."""

import random
import runpy
from pathlib import Path

import pytest

from burnish.providers.remote.failures import read_failure

FUZZ = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "fuzz.py"))


@pytest.mark.parametrize("name", FUZZ["PARSERS"])
def test_the_parsers_keep_their_promises(name):
    for number in range(200):
        FUZZ["PARSERS"][name](random.Random(f"0/{number}"))


def test_a_date_beyond_any_clock_is_no_wait():
    assert (
        read_failure(429, {"retry-after": f"Sun, {'9' * 400} Nov 1994 08:49:37 GMT"}, None, "").wait is None
    )
