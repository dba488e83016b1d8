"""Racing against exhaustive scoring, on real recorded outcomes.

python benchmarks/racing.py record trec --data DIR    about 15 minutes a task
python benchmarks/racing.py replay

A recording holds PromISe's first pool, scored on every row. A replay draws 200 of the rows in a
random order, picks a winner both ways, and scores both picks on the rows that were not drawn.
"""

import argparse
import asyncio
import json
import random
import tempfile
from pathlib import Path
from statistics import fmean

import tasks

import burnish
from burnish.scoring.scorer import Scorer
from burnish.search.racing import Race

RECORDINGS = Path(__file__).parent / "results" / "racing"
CANDIDATES, SEARCH_ROWS, OTHER_ROWS, DRAWS = 50, 200, 50, 1000


def record(name, data, model):
    task = tasks.load(data, name)

    async def score_everything(search):
        pool = [search.seed]
        while len(pool) < CANDIDATES:
            pool += await search.propose("rewrite", CANDIDATES - len(pool), search.seed)
        table = await search.measure(pool, len(search.rows))
        scores = ["".join(str(int(score)) for score in row) for row in table]
        RECORDINGS.mkdir(parents=True, exist_ok=True)
        (RECORDINGS / f"{name}.json").write_text(json.dumps(scores, indent=0) + "\n")

    with tempfile.TemporaryDirectory() as folder:
        burnish.optimize(
            task.prompt,
            task.rows[: SEARCH_ROWS + OTHER_ROWS],
            model=model,
            optimizer=tasks.OPTIMIZER,
            method=score_everything,
            max_tokens=4,
            test_size=0,
            budget_calls=100_000,
            out=folder,
        )


async def draw(table, order):
    """Racing's calls, and the score on the other rows of its pick and of exhaustive scoring's."""
    search, other = order[:SEARCH_ROWS], order[SEARCH_ROWS:]
    depths = [0] * len(table)

    async def measure(entrants, rows):
        for entrant in entrants:
            depths[entrant] = max(depths[entrant], rows)
        return [[table[entrant][row] for row in search[:rows]] for entrant in entrants]

    entrants = range(len(table))
    raced = await Race(measure, SEARCH_ROWS, Scorer.first_rows).run(entrants, holder=0)
    exhaustive = max(entrants, key=lambda entrant: sum(table[entrant][row] for row in search))
    return sum(depths), *(fmean(table[pick][row] for row in other) for pick in (raced[0].entrant, exhaustive))


async def replay():
    print(
        "| Task | Worst, best candidate | Racing's calls, mean (most) | Times fewer | Exhaustive pick | "
        "Racing's pick | Loss |"
    )
    print("|---" * 7 + "|")
    for path in sorted(RECORDINGS.glob("*.json")):
        table = [[float(digit) for digit in scores] for scores in json.loads(path.read_bytes())]
        rng, rows = random.Random(0), len(table[0])
        draws = [await draw(table, rng.sample(range(rows), rows)) for _ in range(DRAWS)]
        calls, raced, exhaustive = zip(*draws, strict=True)
        losses = [100 * (full - quick) for _, quick, full in draws]
        means = [fmean(scores) for scores in table]
        print(
            f"| {path.stem} | {min(means):.0%}, {max(means):.0%} | {fmean(calls):,.0f} ({max(calls):,}) "
            f"| {len(table) * SEARCH_ROWS / fmean(calls):.1f} | {fmean(exhaustive):.1%} | {fmean(raced):.1%} "
            f"| {fmean(losses):+.1f} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "replay"])
    parser.add_argument("tasks", nargs="*")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", default=tasks.TARGET)
    arguments = parser.parse_args()
    if arguments.action == "replay":
        asyncio.run(replay())
    for name in arguments.tasks:
        record(name, arguments.data, arguments.model)
