"""`auto` on a program. It reaches the models as GEPA does."""

from pathlib import Path

import burnish
from benchmarks.head_to_head.tools import CALLS_AT_ONCE, OPTIMIZER_TOKENS, PATIENCE, serve
from benchmarks.programs.apps import APPS, MetaTool


def optimize(job):
    app = APPS[job.task](Path(job.data))
    job.post("checkpoint", prompts=app.prompts)
    way = {"prompt": app.prompts, "program": app.run}
    if isinstance(app, MetaTool):
        way = {
            "prompt": "{text}",
            "tools": app.tools(app.prompts),
            "edit": "tools",
            "max_tokens": app.max_tokens,
        }
    result = burnish.optimize(
        **way,
        data=app.search,
        input="text",
        target="answer",
        metric=app.metric,
        model={"model": f"target@{job.api}", "timeout": PATIENCE},
        optimizer={"model": f"optimizer@{job.api}", "timeout": PATIENCE, "max_tokens": OPTIMIZER_TOKENS},
        temperature=0,
        test_size=0,
        budget_tokens=job.budget,
        seed=job.seed,
        concurrency=CALLS_AT_ONCE,
        out="run",
    )
    job.post("checkpoint", prompts={name: result.candidate_prompts[name] for name in app.prompts})


if __name__ == "__main__":
    serve(optimize)
