"""What the report costs to write and to open, and what one chart costs in a charting library.

python benchmarks/report.py RUN_DIR     needs chromium, playwright, and the libraries in CHARTS
"""

import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from burnish.core.results import Optimization
from burnish.report import render_report

REPEATS = 3
CHARTS = {
    "pygal": "import pygal; c = pygal.XY(js=[]); c.add('', [(0, 0), (1, 1)]); page = c.render()",
    "matplotlib": "import io; from matplotlib.figure import Figure; f = Figure(); f.gca().plot([0, 1]); "
    "f.savefig(out := io.StringIO(), format='svg'); page = out.getvalue()",
    "plotly": "import plotly.graph_objects as go; page = go.Figure(go.Scatter(y=[0, 1])).to_html()",
}


def cold(name, code, setup="pass"):
    """Time `code` in new processes, imports included, as a run meets it."""
    timed = (
        f"import time; {setup}; t = time.perf_counter(); {code}; print(time.perf_counter() - t, len(page))"
    )
    runs = [subprocess.check_output([sys.executable, "-c", timed]).split() for _ in range(REPEATS)]
    print(f"{name}: {median(float(run[0]) for run in runs) * 1000:.0f} ms, {int(runs[0][1]) / 1000:,.0f} kB")


def took(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def main(run_dir, folder):
    result = Optimization.model_validate_json((run_dir / "result.json").read_bytes())
    pairs = result.details.pairs
    many = [replace(pairs[row % len(pairs)], row=row) for row in range(10_000)]
    large = result.model_copy(update={"details": result.details.model_copy(update={"pairs": many})})
    for each in (result, large):
        (saved := folder / "result.json").write_text(each.model_dump_json(), encoding="utf-8")
        setup = (
            "import burnish.scoring.answers.extract; from burnish.report import Optimization, render_report; "
            f"result = Optimization.model_validate_json(open({str(saved)!r}, 'rb').read())"
        )
        cold(f"the report, {len(each.details.pairs):,} rows", "page = render_report(result)", setup)
    for name, code in CHARTS.items():
        cold(f"one chart in {name}", code)
    (file := folder / "report.html").write_text(render_report(large), encoding="utf-8")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        times = [
            (took(lambda: page.goto(file.as_uri())), took(lambda: page.fill("input", "row 99")))
            for _ in range(REPEATS)
        ]
    print(
        "10,000 rows: {:.0f} ms to open, {:.0f} ms to filter".format(*map(median, zip(*times, strict=True)))
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
