"""What shaping does to quality and variety on held-out questions, with the embedded models.

python benchmarks/shaping.py run --data DIR    skips what is recorded
python benchmarks/shaping.py table

Variety is the number of distinct answers among four, by NoveltyBench's word-overlap rule.
No search optimizes it.
"""

import argparse
import csv
import json
import math
import random
import re
import tempfile
from collections import Counter
from importlib.resources import files
from pathlib import Path
from statistics import fmean, stdev

import tasks
from scipy.stats import t

import burnish

RESULTS = Path(__file__).parent / "results" / "shaping.json"
SEEDS = {"facts": (0, 1, 2), "noveltybench": (0, 1, 3)}  # with seed 2, the judge fails its check
SAMPLES = 4
ROWS = {"facts": (12, 28), "noveltybench": (8, 16)}  # for the search and for the test
WANTED = {"facts": "conservative", "noveltybench": "creative"}
TEMPERATURE = {"facts": 0.8, "noveltybench": 0.3}  # at 0.8, so small a model has no variety left to gain
ARMS = {
    "none": {"method": "opro"},
    "paper": {"method": "opro-entropy", "paper": True, "samples": SAMPLES},
    "ours": {"method": "opro-entropy"},
}


def load(name, data):
    if name == "facts":
        rows = list(
            csv.DictReader((files("burnish.api") / "examples/facts/questions.csv").open(encoding="utf-8"))
        )
        own = {"metric": "contains", "samples": SAMPLES, "requirements": "The answer is correct."}
    else:
        lines = (data / "noveltybench/curated.jsonl").read_text("utf-8").splitlines()
        rows = [{"question": json.loads(line)["prompt"]} for line in lines]
        own = {"judge": tasks.OPTIMIZER, "requirements": "The answer does what was asked, and is original."}
    random.Random(0).shuffle(rows)
    search, test = ROWS[name]
    return own | {
        "prompt": "Answer this.\n\n{question}",
        "data": rows[:search],
        "test_data": rows[search : search + test],
        "model": tasks.TARGET,
        "temperature": TEMPERATURE[name],
        "max_tokens": 24,
        "budget_calls": 10_000,
    }


def same(one, other):
    a, b = (re.findall(r"\w+", text.lower()) for text in (one, other))
    if max(len(a), len(b)) <= 5:
        return 2 * len(set(a) & set(b)) >= max(len(a), len(b))
    return 2 * (Counter(a) & Counter(b)).total() / (len(a) + len(b)) > 0.458


def distinct(answers):
    firsts = []
    for answer in answers:
        firsts += [] if any(same(answer, first) for first in firsts) else [answer]
    return len(firsts)


def measure(settings, arm, wanted):
    if arm == "probe":
        return burnish.probe(**settings).summary()
    with tempfile.TemporaryDirectory() as folder:
        search = {"optimizer": tasks.OPTIMIZER, "rounds": 2, "candidates": 2, "out": folder}
        result = burnish.optimize(**settings | search | ARMS[arm], prefer="none" if arm == "none" else wanted)
    pairs = result.details.pairs
    return {
        "finalist": result.candidate,
        "quality": [[pair.before.score, pair.after.score] for pair in pairs],
        "variety": [[distinct(pair.before.outputs), distinct(pair.after.outputs)] for pair in pairs],
    }


def run(data):
    recorded = json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {}
    for name, wanted in WANTED.items():
        for seed in SEEDS[name]:
            for arm in ("probe", *ARMS):
                if (key := f"{name} {seed} {arm}") not in recorded:
                    recorded[key] = measure(load(name, data) | {"seed": seed}, arm, wanted)
                    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in recorded.items())
                    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def change(runs, what, scale=1):
    """Before, the change with its 95% t interval over questions (seeds averaged), and each seed's change."""
    by_seed = [[scale * (after - before) for before, after in each[what]] for each in runs]
    gaps = [fmean(question) for question in zip(*by_seed, strict=True)]
    margin = t.ppf(0.975, len(gaps) - 1) * stdev(gaps) / math.sqrt(len(gaps))
    before = scale * fmean(pair[0] for each in runs for pair in each[what])
    seeds = ", ".join(f"{fmean(each):+.1f}" for each in by_seed)
    return f"{before:.2f} | {fmean(gaps):+.2f} ± {margin:.2f} ({seeds})"


def table():
    recorded = json.loads(RESULTS.read_bytes())
    print("| Task | Shaping | Distinct of 4 | Change (each seed) | Quality | Change (each seed) |")
    print("|---" * 6 + "|")
    for name in WANTED:
        for arm in ARMS:
            if runs := [recorded[key] for seed in SEEDS[name] if (key := f"{name} {seed} {arm}") in recorded]:
                print(f"| {name} | {arm} | {change(runs, 'variety')} | {change(runs, 'quality', 100)} |")
    for key, found in recorded.items():
        if key.endswith("probe"):
            print(
                f"{key}: {found['preference']:+d}, r = {found['correlation']:+.2f}, p = "
                f"{found['p_value']:.2f}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["run", "table"])
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    run(arguments.data) if arguments.action == "run" else table()
