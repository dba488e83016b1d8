"""What costs no search: the seed prompt in each tool's layout, and with rows written into it."""

import random
from collections import Counter

from benchmarks.head_to_head.tools import MARKERS, serve

ROWS_A_LABEL = 2
ROWS_WITHOUT_LABELS = 12


def examples(job):
    rows = random.Random(job.seed).sample(job.rows, len(job.rows))
    if job.metric not in ("label", "choice"):
        return rows[:ROWS_WITHOUT_LABELS]
    chosen, counts = [], Counter()
    for row in rows:
        counts[row["answer"]] += 1
        if counts[row["answer"]] <= ROWS_A_LABEL:
            chosen.append(row)
    return chosen


def optimize(job):
    if job.tool == "seed":
        job.checkpoint(job.instruction)
    elif job.tool == "seed-capo":
        job.capo_checkpoint(f"{job.instruction} {MARKERS}")
    else:
        shown = "\n\n".join(f"Input: {row['text']}\nAnswer: {row['answer']}" for row in examples(job))
        job.checkpoint(f"{job.instruction}\n\nExamples:\n\n{shown}")


if __name__ == "__main__":
    serve(optimize)
