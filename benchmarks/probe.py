"""How often the style probe finds a planted preference, in simulated runs.

python benchmarks/probe.py
"""

import random
from statistics import fmean

from burnish.search.shaping.opening import PROBE_QUESTIONS
from burnish.search.shaping.probe import infer_preference

RUNS, GUIDANCES, SAMPLES = 1000, 3, 4
# The spread of questions, of a style's effect on one, and of one answer.
DIFFICULTY, TASTE, NOISE = 0.15, 0.02, 0.10


def simulate(rng, effect):
    sides = {-1: [], 1: []}
    for _ in range(PROBE_QUESTIONS):
        level = rng.gauss(0.5, DIFFICULTY)
        for side, questions in sides.items():
            mean = rng.gauss(level + side * effect / 2, TASTE)
            answers = (
                [min(1, max(0, rng.gauss(mean, NOISE))) for _ in range(SAMPLES)] for _ in range(GUIDANCES)
            )
            questions.append([fmean(scores) for scores in answers])
    return infer_preference(sides[-1], sides[1])[0]


if __name__ == "__main__":
    rng = random.Random(0)
    for points in (10, 5, 0, -5, -10):
        found = [simulate(rng, points / 100) for _ in range(RUNS)]
        print(
            f"{points:+3d} points: "
            + ", ".join(f"{sign:+d} in {found.count(sign) / RUNS:.1%}" for sign in (1, 0, -1))
        )
