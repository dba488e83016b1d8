"""The command that measures and improves the judge."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from burnish.cli.options import DRY_RUN, JSON, TASK_FILE, TRUST, given, naming_flags, settings
from burnish.cli.usage import Command, Flag

if TYPE_CHECKING:
    from burnish.api.aligning.agreement import Agreement, Alignment
    from burnish.cli.terminal import Terminal

_PAIR = Flag(
    ["--pair"],
    section="Rows",
    nargs=2,
    metavar="FIRST SECOND",
    help="For preferences, the columns of two replies. By default chosen and rejected.",
)
_WINNER = Flag(
    ["--winner"],
    section="Rows",
    metavar="COLUMN",
    help="The column that says which of the two won. Without it, the first did.",
)
_SETTINGS = settings(
    *("Prompt", "Rows", "test_size", "requirements", "rubric", "criterion", "judge_form", "judge"),
    *("optimizer", "rounds", "max_length", "no_examples"),
    *("model", "models_file", "flex", "price", "seed", "cache", "Budget and run"),
    without=["edit", "track"],
)
_VERDICTS = {
    "better": "The new rubric agrees with people more often.",
    "risky": "The new rubric agrees more often, but it fails a guard.",
    "unproven": "The new rubric is ahead, but that could be chance. More ratings would settle it.",
    "no_gain": "No rubric was found that agrees more often.",
    "untested": "There were too few rows, or too little budget, for a test.",
}


@click.command(cls=Command, params=[TASK_FILE, *_SETTINGS, _PAIR, _WINNER, TRUST, JSON, DRY_RUN])
def align(as_json: bool, dry_run: bool, **flags: Any) -> None:
    """Measure the judge against people's ratings, and improve it.

    It needs 40 or more replies with a `--rating`, or pairs of replies with a winner. It saves a judge that
    other commands take as `--judge FILE`.
    """
    from burnish.api import aligning
    from burnish.cli.progress import watching
    from burnish.cli.results import show

    function = aligning.estimate_alignment if dry_run else aligning.align
    with naming_flags(flags), watching() as listener:
        result = function(on_event=listener, **given(flags))
    if isinstance(result, aligning.Alignment) and not as_json:
        _show(result)
    else:
        show(result, as_json)


def _show(result: Alignment) -> None:
    from burnish.cli.terminal import Terminal, typed
    from burnish.report.phrases import describe_usage, points

    terminal, test = Terminal(), result.test
    guesses = {"Always the commonest": result.commonest, "The longer one": result.longer}
    _table(terminal, "rows", {"The judge": result.judge, **guesses})
    if result.verdict == "better" or result.candidate != result.rubric:
        _table(terminal, "held-out rows", {"The judge": result.before, "With the new rubric": result.after})

    terminal.say(f"\n{result.verdict}: {_VERDICTS[result.verdict]}", "bold")
    if test.gain and test.interval:
        low, high = map(points, test.interval)
        terminal.say(
            f"Scored by {result.metric}: {test.original:.1%} → {test.optimized:.1%}, {points(test.gain)} "
            f"points ({test.confidence * 100:g}% interval {low} to {high})."
        )
    for check in result.guards:
        if not check.held:
            terminal.say(f"The guard {check.name} failed. {check.detail}")
    if result.verdict == "better":
        terminal.quote("The new rubric:", result.rubric)
    elif result.candidate != result.rubric:
        terminal.quote("The finalist (candidate.txt). The saved judge is the original:", result.candidate)
    terminal.say(f"\nSpent: {describe_usage(result.usage)}", "dim")
    terminal.say(f"Report: {Path(result.run_dir) / 'report.html'}")
    terminal.say(f"To use this judge: --judge {typed(result.judge_file)}")


def _table(terminal: Terminal, rows: str, agreements: dict[str, Agreement | None]) -> None:
    lines = [(name, each) for name, each in agreements.items() if each]
    if lines:
        title = f"On {lines[0][1].rows:,} {rows}"
        terminal.say(f"\n{title:<24}{'Agrees':>7}{'95% interval':>17}{'Balanced':>10}", "bold")
    for name, each in lines:
        interval = "{:.1%} to {:.1%}".format(*each.interval)
        terminal.say(f"{name:<24}{each.rate:>7.1%}{interval:>17}{each.balanced:>10.1%}")
