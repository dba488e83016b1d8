"""GEPA with its default adapter: the prompt is the system message, and the input the user's."""

import gepa
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter, EvaluationResult
from gepa.strategies.proposal_sampling import PxNSampling

from benchmarks.head_to_head.tools import CALLS_AT_ONCE, OPTIMIZER_TOKENS, PATIENCE, serve

PASSES = 15  # over the validation rows; its FAQ wants a budget of at least this many
GROWTH = 1.5  # its prompts get longer than the seed


class Checkpoints:
    def __init__(self, job):
        self._job = job

    def on_valset_evaluated(self, event):
        if event["is_best_program"]:
            self._job.checkpoint(event["candidate"]["system_prompt"])


def optimize(job):
    job.checkpoint(job.instruction)
    rows = [{"input": row["text"], "answer": row["answer"], "additional_context": {}} for row in job.rows]
    held = min(int(job.budget / (PASSES * GROWTH * job.call_tokens())), len(rows) // 2)
    endpoint = {"api_base": job.api, "api_key": "none", "timeout": PATIENCE}
    adapter = DefaultAdapter(
        "openai/target",
        evaluator=lambda row, output: EvaluationResult(*job.grade(row["input"], output)),
        max_litellm_workers=CALLS_AT_ONCE,
        litellm_batch_completion_kwargs={**endpoint, "temperature": 0, "max_tokens": job.max_tokens},
    )
    result = gepa.optimize(
        seed_candidate={"system_prompt": job.instruction},
        trainset=rows[held:],
        valset=rows[:held],
        adapter=adapter,
        reflection_lm="openai/optimizer",
        reflection_lm_kwargs={**endpoint, "max_tokens": OPTIMIZER_TOKENS},
        sampling_strategy=PxNSampling(2, 2) if job.tool == "gepa-pxn" else None,
        stop_callbacks=lambda _: job.should_stop(),
        callbacks=[Checkpoints(job)],
        seed=job.seed,
    )
    job.checkpoint(result.best_candidate["system_prompt"])


if __name__ == "__main__":
    serve(optimize, "gepa", "litellm")
