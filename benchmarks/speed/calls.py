"""The rate of calls: to an instant server, to a slow one, through a search, and from a journal."""

import json
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from benchmarks.environments import interpreter
from benchmarks.speed import inputs, tools
from benchmarks.speed.server import calls_answered
from benchmarks.speed.timing import BURNISH, Finding, fresh, model, span, timed, timed_process


def throughput(address):
    figures = {}
    for tool in tools.TOOLS:
        _, output = timed_process(interpreter(tool), "-m", tools.__name__, tool, address, 1000)
        figures[tool] = json.loads(output.splitlines()[-1])
        if not 0.4 < figures[tool]["score"] < 0.6:
            raise RuntimeError(f"{tool} did not read the replies, half of which are right: {figures[tool]}")
    rates = {tool: each["calls"] / each["seconds"] for tool, each in figures.items()}
    scoring, searching = rates.pop("burnish_eval"), rates.pop("burnish_optimize")
    lead = min(scoring, searching) / max(rates.values())
    rivals = ", ".join(f"{tool} {rate:,.0f}" for tool, rate in rates.items())
    return Finding(
        f"{lead:.1f}×: `optimize` {searching:,.0f}, `eval` {scoring:,.0f}; {rivals}", lead >= 2, figures
    )


def latency(address):
    from burnish import evaluate

    at_once, rows = 256, list(inputs.rows(256 * 20))
    _warm_up(address)
    settings = {"model": model(address, 200), "concurrency": at_once, "budget_calls": 3 * len(rows)}
    took, result = timed(evaluate, inputs.PROMPT, rows, **settings)
    assert result.rows == len(rows)
    share = len(rows) / at_once * 0.2 / took.seconds
    measured = f"{share:.0%}: {len(rows) / took.seconds:,.0f} calls a second"
    return Finding(measured, share >= 0.9, {"calls": len(rows), **took._asdict()})


def search(address):
    _warm_up(address)
    slow, instant = (_busy_search(model(address, milliseconds)) for milliseconds in (200, 0))
    measured = f"{slow['busy']:.0%}; with the instant server, {instant['busy']:.0%}"
    return Finding(measured, slow["busy"] >= 0.8, {"200 ms": slow, "instant": instant})


def _busy_search(name):
    """A step is a batch of calls whose replies decide the next batch."""
    from burnish import optimize
    from burnish.providers.compatible.transport import Transport
    from burnish.runtime.meters import Meter

    post, step, steps = Transport.post, Meter.batch, []

    async def watched_post(self, path, body):
        with span(steps[-1]):
            return await post(self, path, body)

    def watched_step(self, expected):
        steps.append([])
        return step(self, expected)

    settings = {"model": name, "concurrency": tools.AT_ONCE, "budget_calls": 1500, "out": fresh() / "run"}
    with patch.object(Transport, "post", watched_post), patch.object(Meter, "batch", watched_step):
        took, _ = timed(optimize, inputs.PROMPT, list(inputs.rows(500)), **settings)
    busy = sum(_seconds_full(calls, tools.AT_ONCE) for calls in steps) / took.seconds
    return {"busy": busy, "steps": len(steps), "calls": sum(map(len, steps)), **took._asdict()}


def _seconds_full(calls, allowed):
    """The time in which the allowed calls were in flight, or else all that this step had left."""
    changes = sorted([(sent, 1) for sent, _ in calls] + [(answered, -1) for _, answered in calls])
    in_flight, unsent, seconds = 0, len(calls), 0.0
    for (now, change), (then, _) in pairwise(changes):
        in_flight, unsent = in_flight + change, unsent - (change > 0)
        seconds += (then - now) * (in_flight >= allowed or not unsent)
    return seconds


def replay(address):
    from burnish import optimize, resume

    run, data = fresh() / "run", inputs.write_rows(Path.cwd(), 25_000)
    settings = {"model": model(address), "concurrency": tools.AT_ONCE, "budget_calls": 20_800, "out": run}
    calls, before = optimize(inputs.PROMPT, data, **settings).usage.calls, calls_answered(address)
    python, _ = timed(resume, unfinished(run))
    command, _ = timed_process(*BURNISH, "resume", unfinished(run))
    if calls_answered(address) != before:
        raise RuntimeError("The replay called the server.")
    rate, with_start = calls / python.seconds, calls / command.seconds
    return Finding(
        f"{rate:,.0f} a second; {with_start:,.0f} from the command line",
        with_start >= 10_000,
        {"calls": calls, "python": python._asdict(), "command": command._asdict()},
    )


def unfinished(run):
    """With its result in place, a resume would only read that."""
    (run / "result.json").unlink()
    return run


def _warm_up(address):
    from burnish import optimize

    optimize(
        inputs.PROMPT, list(inputs.rows(30)), model=model(address), budget_calls=100, out=fresh() / "run"
    )
    fresh()
