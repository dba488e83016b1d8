"""promptolution's CAPO, with answers between its markers."""

import random
from statistics import fmean

import numpy as np
import pandas as pd
from promptolution.llms import APILLM
from promptolution.optimizers import CAPO
from promptolution.predictors import MarkerBasedPredictor
from promptolution.tasks import ClassificationTask
from promptolution.utils.callbacks import BaseCallback
from promptolution.utils.prompt_creation import create_prompt_variation

from benchmarks.head_to_head.tools import (
    CALLS_AT_ONCE,
    FORMAT_TOKENS,
    MARKERS,
    OPTIMIZER_TOKENS,
    PATIENCE,
    serve,
)

# Half of its defaults, with which the first step alone can cost several budgets.
POPULATION, CHILDREN = 5, 2


class Watched(CAPO):
    """`optimize` logs a step's exception and returns as if all were well. This keeps it."""

    error = None

    def _step(self):
        try:
            return super()._step()
        except Exception as error:
            self.error = error
            raise


def race_rows(job):
    """The most rows in a race, such that the first step costs at most half of the budget."""
    example = fmean(len(each["text"] + each["answer"]) for each in job.rows) / 3.5 + 20
    call = job.call_tokens() + 2.5 * example
    return int(job.budget / 2 / (POPULATION + CHILDREN) / call)


def optimize(job):
    class Graded(ClassificationTask):
        def _evaluate(self, xs, ys, preds):
            return np.array([job.grade(text, output)[0] for text, output in zip(xs, preds, strict=True)])

    class Budget(BaseCallback):
        def on_step_end(self, optimizer):
            job.capo_checkpoint(optimizer.prompts[0].construct_prompt())
            return not job.should_stop()

    def model(name, max_tokens):
        waits = {"call_timeout_s": PATIENCE, "gather_timeout_s": PATIENCE}
        return APILLM(job.api, name, "none", CALLS_AT_ONCE, max_tokens, **waits)

    job.capo_checkpoint(f"{job.instruction} {MARKERS}")
    random.seed(job.seed)
    np.random.seed(job.seed)
    writer = model("optimizer", OPTIMIZER_TOKENS)
    predictor = MarkerBasedPredictor(model("target", job.max_tokens + FORMAT_TOKENS))
    seeds = [job.instruction, f"{job.instruction} {MARKERS}"]
    seeds += create_prompt_variation([seeds[number % 2] for number in range(POPULATION - 2)], writer)
    rows = race_rows(job)
    block = max(3, min(30, rows // 3))
    task = Graded(
        pd.DataFrame(job.rows),
        task_description=job.instruction,
        x_column="text",
        y_column="answer",
        n_subsamples=block,
        eval_strategy="sequential_block",
        seed=job.seed,
    )
    optimizer = Watched(
        predictor,
        task,
        writer,
        seeds,
        crossovers_per_iter=CHILDREN,
        max_n_blocks_eval=max(1, rows // block),
        callbacks=[Budget()],
    )
    best = optimizer.optimize(n_steps=1000)[0].construct_prompt()
    job.capo_checkpoint(best)
    if optimizer.error:
        raise optimizer.error


if __name__ == "__main__":
    serve(optimize, "promptolution")
