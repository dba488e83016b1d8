"""What entropy, the verdict's statistics and the report add to a typical run."""

import time
from collections import Counter
from contextlib import ExitStack
from importlib.resources import files
from pkgutil import resolve_name
from unittest.mock import patch

from benchmarks.speed.timing import Finding, fresh, model, timed

MILLISECONDS = 500  # quick, for a hosted model that writes 48 tokens
PARTS = {
    "entropy": ["scoring.entropy.entropy_and_groups"],
    "statistics": ["evaluation.stats._tally", "evaluation.stats._lower_bound"],
    "report": ["run.storage.folder.render_report"],
}


def shares(address):
    """The `stories` example, which is judged, and so has entropy. Loading the encoders counts too."""
    from burnish import optimize

    seconds = Counter()

    def watched(part, function):
        def call(*arguments, **settings):
            began = time.thread_time()  # entropy has a thread of its own, and works while calls are awaited
            try:
                return function(*arguments, **settings)
            finally:
                seconds[part] += time.thread_time() - began

        return call

    task = files("burnish.api") / "examples" / "stories" / "task.yaml"
    settings = {"model": model(address, MILLISECONDS), "budget_calls": 500, "out": fresh() / "run"}
    with ExitStack() as stack:
        for part, names in PARTS.items():
            for name in names:
                stack.enter_context(patch(f"burnish.{name}", watched(part, resolve_name(f"burnish.{name}"))))
        took, result = timed(optimize, task=task, **settings)
    if unseen := PARTS.keys() - seconds.keys():
        raise RuntimeError(f"The run never reached {', '.join(unseen)}.")
    found = {part: seconds[part] / took.seconds for part in PARTS}
    return Finding(
        f"{', '.join(f'{share:.1%}' for share in found.values())} of {took.seconds:.0f} s",
        max(found.values()) < 0.05,
        {"calls": result.usage.calls, **took._asdict(), **seconds},
    )
