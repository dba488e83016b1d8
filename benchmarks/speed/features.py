"""Each feature's time, through the command line and through Python, at three sizes of input."""

import asyncio

from benchmarks.speed import inputs
from benchmarks.speed.calls import unfinished
from benchmarks.speed.timing import BURNISH, fresh, model, timed, timed_process
from benchmarks.speed.tools import AT_ONCE

SIZES = (50, 500, 5_000)  # rows
WAYS = ("command", "python")


def features(address):
    served = {"model": model(address), "concurrency": AT_ONCE}
    _time_each("python", SIZES[0] - 10, served)  # so that imports and encoders are loaded
    return {"figures": {way: {size: _time_each(way, size, served) for size in SIZES} for way in WAYS}}


def _time_each(way, size, served):
    figures = {}
    for name, (function, arguments, settings) in _uses(size, served):
        fresh()
        if way == "python":
            took, _ = timed(function, *arguments, **settings)
        else:
            took, _ = timed_process(*BURNISH, name, *arguments, **settings)
        figures[name] = {"seconds": took.seconds, "cpu": took.cpu}
    return figures


def _uses(size, served):
    """Each command's name, its function, and the arguments of both. Later ones use the run of the first."""
    import burnish
    from burnish.api.runs import write_report

    folder = fresh()
    run, first, second = folder / "run", folder / "a.txt", folder / "b.txt"
    first.write_text(inputs.PROMPT)
    second.write_text(f"Be careful. {inputs.PROMPT}")
    rows = {"data": inputs.write_rows(folder, size), **served}
    job = {"prompt": inputs.PROMPT, **rows}
    yield "optimize", (burnish.optimize, [], job | {"budget_calls": size, "out": run})
    yield "resume", (burnish.resume, [unfinished(run)], {})
    yield "report", (write_report, [run], {})
    yield "export", (burnish.export, [run], {"format": "langchain"})
    yield "eval", (burnish.evaluate, [], job | {"budget_calls": 3 * size})
    yield "compare", (burnish.compare, [first, second], rows | {"budget_calls": 6 * size})
    yield "probe", (burnish.probe, [], job)
    yield (
        "rewrite",
        (burnish.rewrite, [], {"prompt": inputs.sentence(size, size // 5), "rounds": 1, **served}),
    )
    exam = {"data": inputs.write_exam(folder / "exam", size), "out": folder / "grid", **served}
    yield "bench", (_bench, ["mmlu"], exam | {"methods": "manual", "tasks": "anatomy"})


def _bench(_, *, out, methods, tasks, **settings):
    from burnish.bench.experiment import conduct, require_finished
    from burnish.bench.promise.exam_data import MMLU
    from burnish.bench.promise.exams import Exams

    require_finished(asyncio.run(conduct(Exams(MMLU, methods=[methods], tasks=[tasks], **settings), out)))


def table(figures):
    """The columns and rows, from the figures as JSON gives them back."""
    cells = [(way, str(size)) for way in WAYS for size in SIZES]
    columns = [f"{way.capitalize()}, {int(size):,}" for way, size in cells]
    rows = [
        (f"`{name}`", *(f"{figures[way][size][name]['seconds']:.2f}" for way, size in cells))
        for name in figures[WAYS[0]][str(SIZES[0])]
    ]
    return ("Seconds, by rows", *columns), rows
