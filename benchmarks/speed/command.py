"""Measure burnish's speed, record the figures, and print them as Markdown.

python -m benchmarks.speed [SECTION ...]
"""

import argparse
import json
import os
import platform
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path

from benchmarks.environments import HOME, ROOT, commit, isolated
from benchmarks.speed import calls, engine, features, growth, server, shares
from benchmarks.speed.timing import timed
from burnish.data.files import write_text

TARGETS = {
    calls.throughput: ("Calls a second to an instant server, 64 at once", "2× the fastest rival"),
    calls.latency: ("256 calls at once, each taking 200 ms", "90% of the ideal rate"),
    calls.search: ("A whole search, 64 calls at once, each taking 200 ms", "Busy for 80% of the time"),
    calls.replay: ("Replaying a finished 20,000-call run", "10,000 calls a second"),
    growth.start: ("`burnish --help`; `import burnish`", "Under 0.2 of `import dspy`; 15 bare Python starts"),
    engine.engine: (
        "The embedded engine, on a real search",
        "85% of its own rate; samples share one reading",
    ),
    growth.scale: ("100,000 rows against 10,000", "At most 10× the time; under 500 MB"),
    shares.shares: ("Entropy, the verdict's statistics, the report", "Each under 5% of a typical run"),
}
SECTIONS = {section.__name__: section for section in (*TARGETS, features.features)}


def environment(folder):
    """Apart from the user's settings and runs. Every tool keeps its bytecode, as it does once installed."""
    own = {f"XDG_{kind}_HOME": folder for kind in ("CONFIG", "DATA", "STATE")}
    variables = isolated(folder) | own | {"PYTHONPYCACHEPREFIX": str(HOME / "bytecode")}
    return variables | {"PYTHONDONTWRITEBYTECODE": ""}


def run(name, address, folder, variables):
    os.environ.update(variables)
    sys.dont_write_bytecode, sys.pycache_prefix = False, variables["PYTHONPYCACHEPREFIX"]
    with chdir(folder):
        found = SECTIONS[name](address)
    return found if isinstance(found, dict) else found._asdict()


def measure(name):
    """In a process of its own, so that no section inherits another's memory."""
    with tempfile.TemporaryDirectory() as folder:
        variables = environment(folder)
        with server.running(variables) as address, ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(run, name, address, folder, variables).result()


def markdown(columns, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def tables(results):
    rows = [
        (*target, found["measured"], "yes" if found["met"] else "**no**")
        for section, target in TARGETS.items()
        if (found := results.get(section.__name__))
    ]
    if rows:
        yield markdown(("What", "Target", "Measured", "Met"), rows)
    if "features" in results:
        yield markdown(*features.table(results["features"]["figures"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (all)")
    parser.add_argument("--out", type=Path, default=ROOT / "benchmarks" / "results" / "speed.json")
    given = parser.parse_args()
    if unknown := [name for name in given.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}. Choose from {', '.join(SECTIONS)}.")
    results = json.loads(given.out.read_bytes()) if given.out.exists() else {}
    setting = {"commit": commit(), "python": platform.python_version(), "cores": os.cpu_count()}
    for name in given.sections or SECTIONS:
        load = os.getloadavg()[0]
        took, found = timed(measure, name)
        print(f"{name}: {took.seconds:.0f} s", file=sys.stderr)
        exact = json.dumps(found | setting | {"load_before": load})
        results[name] = json.loads(exact, parse_float=lambda number: float(f"{float(number):.4g}"))
        write_text(given.out, json.dumps(results, indent=1, ensure_ascii=False) + "\n")
    print("\n\n".join(tables(results)))
