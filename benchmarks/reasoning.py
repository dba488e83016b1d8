"""Budgets and estimates against a scripted model that reasons for 200 to 3,000 tokens.

python benchmarks/reasoning.py [--method promise]

For each output cap and budget it prints the share of the budget that the server billed, how far the first
measured estimate was from that bill, and how many scores differ from those of a run with no binding budget.
"""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import world
from server import Server
from thinker import PRICE, Thinker

import burnish
from burnish.core.events import Estimate

ROWS = world.rows(300)
CAPS = (None, 4000, 16_000, 64_000, 128_000)
BUDGETS = {
    "eval": (0.5, 2, 1000),
    "compare": (1, 5, 1000),
    "optimize": (2, 5, 50),
}  # the last binds nothing


def run(server, command, **settings):
    """Gives each row's score under the original prompt, and the result."""
    job = {"model": server.model, "price": PRICE, "cache": False, **settings}
    if command == "eval":
        del job["method"]
        result = burnish.evaluate(world.SEED, ROWS, **job)
        return {row: answer.score for row, answer in result.answers.items()}, result
    if command == "compare":
        del job["method"]
        result = burnish.compare(world.SEED, f"{world.MAGIC} {world.SEED}", ROWS, **job)
    else:
        result = burnish.optimize(world.SEED, ROWS, **job)
    return {pair.row: pair.before.score for pair in result.details.pairs}, result


def main(method):
    with Server(Thinker()) as server:
        unlimited, _ = run(server, "eval", method=method, budget_calls=10**6)
        print("command   cap      budget   billed  estimate  rows  differ  verdict")
        for (command, budgets), cap in itertools.product(BUDGETS.items(), CAPS):
            for usd in budgets:
                model = server.handler = Thinker()
                server.requests.clear()
                events = []
                settings = {"max_tokens": cap, "budget_usd": usd, "on_event": events.append, "method": method}
                scores, result = run(server, command, **settings)
                estimate = next(each for each in events if isinstance(each, Estimate) and each.measured)
                differ = sum(score != unlimited[row] for row, score in scores.items())
                print(
                    f"{command:<9} {cap or 'default':<8} ${usd:<6} {model.usd / usd:>7.1%}"
                    f"  {estimate.usage.usd / model.usd - 1:>+7.0%}  {len(scores):>5}  {differ:>6}"
                    f"  {getattr(result, 'verdict', '')}"
                )


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--method")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"XDG_STATE_HOME": scratch, "XDG_CONFIG_HOME": scratch}
        main(flags.parse_args().method)
