"""What starting costs, and how time and memory grow with the rows."""

import json
import sys
from pathlib import Path
from statistics import median

from benchmarks.environments import interpreter
from benchmarks.speed import inputs
from benchmarks.speed.timing import BURNISH, Finding, fresh, model, timed_process
from benchmarks.speed.tools import AT_ONCE


def start(_):
    commands = {
        "python": (sys.executable, "-c", "pass"),
        "--help": (*BURNISH, "--help"),
        "import burnish": (sys.executable, "-c", "import burnish"),
        "from burnish import optimize": (sys.executable, "-c", "from burnish import optimize"),
        "import dspy": (interpreter("dspy"), "-c", "from dspy import Predict"),  # it loads on first use
    }
    _, *turns = ({name: timed_process(*each)[0].seconds for name, each in commands.items()} for _ in range(4))
    seconds = {name: median(turn[name] for turn in turns) for name in commands}
    helping, importing = (seconds[name] / seconds["import dspy"] for name in ("--help", "import burnish"))
    starts = seconds["--help"] / seconds["python"]
    return Finding(
        f"{helping:.2f} and {importing:.2f} of its {seconds['import dspy']:.2f} s; {starts:.1f} starts",
        max(helping, importing) < 0.2 and starts <= 15,
        seconds,
    )


def scale(address):
    """`eval` asks about every row, and `optimize` may make a call for every ten rows."""
    figures = {"eval": {}, "optimize": {}}
    for count in (10_000, 100_000):
        job = {"prompt": inputs.PROMPT, "data": inputs.write_rows(Path.cwd(), count), "model": model(address)}
        for name, sizes in figures.items():
            folder = fresh()
            own = {"budget_calls": count // 10, "out": folder / "run"} if name == "optimize" else {}
            own.setdefault("budget_calls", 3 * count)  # the default budget would not cover every row
            took, output = timed_process(*BURNISH, name, "--json", concurrency=AT_ONCE, **job, **own)
            sizes[count] = {"calls": json.loads(output)["usage"]["calls"], **took._asdict()}
    found = {
        name: (sizes[100_000]["seconds"] / sizes[10_000]["seconds"], sizes[100_000]["megabytes"])
        for name, sizes in figures.items()
    }
    return Finding(
        "; ".join(f"`{name}` {times:.1f}× the time, {peak:.0f} MB" for name, (times, peak) in found.items()),
        all(times <= 10 and peak < 500 for times, peak in found.values()),
        figures,
    )
