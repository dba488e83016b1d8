"""Each kind of result on standard output."""

import json
from dataclasses import asdict
from functools import singledispatch
from pathlib import Path

from burnish.cli.terminal import Terminal, typed
from burnish.core.events import Estimate
from burnish.core.results import (
    PREFERENCES,
    SAFE_TO_SHIP,
    Comparison,
    Evaluation,
    Optimization,
    Probe,
    Record,
    Rewrite,
)
from burnish.report.phrases import (
    count,
    describe_cost,
    describe_estimate,
    describe_evaluation,
    describe_evidence,
    describe_files,
    describe_usage,
    describe_verdict,
    describe_win_rate,
    points,
)

_COLOURS = {
    "better": "bold green",
    "no_worse": "bold green",
    "risky": "bold red",
    "unproven": "bold yellow",
    "no_gain": "bold",
    "untested": "bold yellow",
}
_LONGEST_SHOWN_WHOLE = 1000  # characters of a prompt
_MOST_CHANGES = 16  # lines, so that the verdict stays on the screen
_REWRITES = {
    "better": "The rewritten turns get better answers.",
    "unproven": "The rewritten turns are ahead, but that could be chance.",
    "no_gain": "No rewrite was ahead on fresh samples, so your turns are kept.",
}


def show(result: Record | Estimate, as_json: bool) -> None:
    if as_json:
        show_json(asdict(result) if isinstance(result, Estimate) else result.summary())
    else:
        _show(result, Terminal())


def show_json(value: object) -> None:
    Terminal().write(f"{json.dumps(value, indent=2)}\n")


@singledispatch
def _show(result: object, terminal: Terminal) -> None:
    raise NotImplementedError(type(result))


@_show.register
def _estimate(result: Estimate, terminal: Terminal) -> None:
    terminal.say(describe_estimate(result))
    if result.reasoning_tokens is not None:
        assumed = "that the model does not reason before it answers"
        if result.reasoning_tokens:
            assumed = f"{count(result.reasoning_tokens, 'token')} of reasoning for each reply"
        terminal.say(f"This assumes {assumed}. A run measures its first calls, and plans from those.")
    terminal.say("This was a dry run: no model was called.", "dim")


@_show.register
def _comparison(result: Comparison, terminal: Terminal) -> None:
    _verdict(result, terminal)
    for line in describe_cost(result):
        terminal.say(line)
    terminal.say(f"Spent: {describe_usage(result.usage)}", "dim")


@_show.register
def _optimization(result: Optimization, terminal: Terminal) -> None:
    for each in result.parts:
        if result.models:
            terminal.say(f"\n{each.model} ({each.run_dir})", "bold underline")
        _verdict(each, terminal, gap=not result.models)
        _changes(each, terminal)
        terminal.say()
        for line in describe_cost(each):
            terminal.say(line)
        terminal.say(describe_files(each, f"{typed(each.run_dir)}/"))
    terminal.say("\n" * bool(result.models) + f"Spent: {describe_usage(result.usage)}", "dim")
    terminal.say(f"Report: {Path(result.run_dir) / 'report.html'}")
    if result.verdict in SAFE_TO_SHIP and not (result.has_program or result.models):
        terminal.say(f"Next: burnish export {typed(result.run_dir)} --format openai")


@_show.register
def _evaluation(result: Evaluation, terminal: Terminal) -> None:
    score, *lines = describe_evaluation(result)
    terminal.say(f"\n{score}", "bold")
    for line in lines:
        terminal.say(line)
    terminal.say(f"Spent: {describe_usage(result.usage)}", "dim")


@_show.register
def _probe(result: Probe, terminal: Terminal) -> None:
    terminal.say(f"\n{'Guidance':<14}{'Quality':>8}{'Entropy':>9}{'Wording':>9}", "bold")
    for each in result.styles:
        terminal.say(
            f"{each.style:<14}{each.quality:>8.1%}{each.entropy:>9.2f}{each.lexical_diversity:>9.2f}"
        )
    terminal.say(f"\nThis task prefers {PREFERENCES[result.preference]}.", "bold")
    terminal.say(
        f"Quality and creative guidance correlate at {result.correlation:+.2f} (p = {result.p_value:.3f}), "
        f"over {count(result.questions, 'question')} with {count(result.samples, 'answer')} each."
    )
    if result.usage:
        terminal.say(f"Spent: {describe_usage(result.usage)}", "dim")


@_show.register
def _rewrite(result: Rewrite, terminal: Terminal) -> None:
    terminal.say(f"\n{result.verdict}: {_REWRITES[result.verdict]}", _COLOURS[result.verdict])
    for number, (turn, text) in enumerate(zip(result.turns, result.conversation, strict=True), 1):
        terminal.quote(f"Turn {number}{' (unchanged)' * (text == turn.original)}:", text)
    score = result.score
    terminal.say(
        f"\nOn {count(len(result.samples[0]), 'fresh sample')} of this conversation: "
        f"{score.before:.1%} → {score.after:.1%} "
        f"(95% interval of the gain {points(score.interval[0])} to {points(score.interval[1])})."
    )
    if result.win_rate:
        terminal.say(describe_win_rate(result.win_rate))
    terminal.say(f"Variety of meaning (entropy): {result.entropy[0]:.2f} → {result.entropy[1]:.2f}")
    terminal.say(f"Spent: {describe_usage(result.usage)}", "dim")


def _changes(result: Optimization, terminal: Terminal) -> None:
    """A short text whole, so that it can be copied. Of a long one, only what changed."""
    from burnish.report import diff

    texts = diff.texts(result)
    for text in texts:
        if text.old == text.new:
            continue
        if len(text.new) <= _LONGEST_SHOWN_WHOLE:
            terminal.quote(f"{text.title}, as rewritten:", text.new)
            continue
        terminal.say(f"\n{text.title}, what changed:", "bold")
        lines = []
        for old, new in diff.passages(text.old, text.new):
            lines += [(f"- {line}", "red") for line in old.splitlines()]
            lines += [(f"+ {line}", "green") for line in new.splitlines()]
        for line, colour in lines[:_MOST_CHANGES]:
            terminal.say(line, colour)
        if hidden := len(lines[_MOST_CHANGES:]):
            terminal.say(f"The report shows {count(hidden, 'more line')}.", "dim")
    if removed := diff.removals(texts):
        terminal.say("\nRemoved from the original:", "bold")
        terminal.say("\n".join(f"- {sentence}" for sentence in removed), "red")


def _verdict(result: Comparison, terminal: Terminal, *, gap: bool = True) -> None:
    terminal.say("\n" * gap + f"{result.verdict}: {describe_verdict(result)}", _COLOURS[result.verdict])
    for line in describe_evidence(result):
        terminal.say(line)
