"""burnish's `auto`. It reaches the models as the rivals do, so it has no constrained decoding."""

import burnish
from benchmarks.head_to_head.tools import CALLS_AT_ONCE, INPUT, OPTIMIZER_TOKENS, PATIENCE, serve
from burnish.core.events import Leader


def optimize(job):
    def on_event(event):
        if isinstance(event, Leader):
            job.checkpoint(event.prompt)

    job.checkpoint(job.instruction)
    result = burnish.optimize(
        INPUT,
        job.rows,
        system=job.instruction,
        input="text",
        target="answer",
        metric=job.metric,
        model={"model": f"target@{job.api}", "timeout": PATIENCE},
        optimizer={"model": f"optimizer@{job.api}", "timeout": PATIENCE, "max_tokens": OPTIMIZER_TOKENS},
        temperature=0,
        max_tokens=job.max_tokens,
        test_size=0,
        budget_tokens=job.budget,
        seed=job.seed,
        concurrency=CALLS_AT_ONCE,
        on_event=on_event,
        out="run",
    )
    job.checkpoint(result.candidate)


if __name__ == "__main__":
    serve(optimize)
