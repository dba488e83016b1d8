"""Results in plain sentences, for the terminal, the page and a pull request alike."""

import re
from collections import Counter
from pathlib import PureWindowsPath  # which reads either kind of slash

from burnish.core.events import Estimate
from burnish.core.results import SAFE_TO_SHIP, Comparison, Evaluation, Optimization, WinRate
from burnish.core.usage import Usage

_MOST_LOWER = 5


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def points(gain: float) -> str:
    return f"{gain * 100:+.1f}"


def dollars(usd: float) -> str:
    return "under $0.0001" if 0 < usd < 0.0001 else f"${usd:,.{4 if 0 < usd < 0.1 else 2}f}"


def percent_change(before: float, after: float) -> str:
    if before == after:
        return "0%"
    if not before:
        return "from none"
    share = after / before - 1
    return f"{share:+,.0%}" if abs(share) >= 0.01 else f"{share:+.1%}"


def without_address(model: str) -> str:
    return re.split(r"@(?=https?://)", model)[0]


def folder_of(part: Optimization, whole: Optimization) -> str:
    """Where one model's files are, inside the run's folder: nothing, or a path with a slash at its end."""
    if not whole.models:
        return ""
    return "shared/" if part is whole.shared else f"models/{PureWindowsPath(part.run_dir).name}/"


def describe_usage(usage: Usage) -> str:
    price = f", {dollars(usage.known_usd)}" if usage.known_usd else ""
    if usage.usd is None:
        price = f"{price} and some of unknown price" if price else ", price unknown"
    return f"{count(usage.calls, 'call')}, {count(usage.tokens, 'token')}{price}"


def describe_estimate(estimate: Estimate, title: str = "Estimate") -> str:
    """A guess comes with the budget. One that goes by real calls follows it, so it does not."""
    lines = [f"{title}: {_describe_work(estimate)}; {describe_usage(estimate.usage)}."]
    if not estimate.measured:
        lines.insert(0, f"Budget: {estimate.budget}{' (the default)' * estimate.default_budget}.")
    if estimate.command in ("optimize", "compare"):
        lines.append(_describe_power(estimate))
    return "\n".join(lines)


def _describe_work(estimate: Estimate) -> str:
    candidates = count(estimate.proposals, "candidate")
    if estimate.command == "optimize":
        return f"{candidates} on {count(estimate.search_rows, 'search row')}"
    if estimate.command == "rewrite":
        return f"{candidates} for {count(estimate.rows, 'turn')}"
    if estimate.command == "init" and not estimate.rows:
        return "criteria from the comments"
    if estimate.test_rows < estimate.rows:
        return f"{estimate.test_rows:,} of the {count(estimate.rows, 'row')}"
    return count(estimate.rows, "row")


def _describe_power(estimate: Estimate) -> str:
    rows = count(estimate.test_rows, "held-out row" if estimate.command == "optimize" else "row")
    if not estimate.test_rows and estimate.command == "optimize":
        return "No rows are held out, so the result will be untested."
    if estimate.margin and estimate.fewest_rows:
        usual_rows = f", and typically {estimate.typical_rows:,}" if estimate.typical_rows else ""
        advice = ""
        if estimate.test_rows < estimate.fewest_rows:
            held_out = "--test-size, " if estimate.command == "optimize" else ""
            advice = f" That is too few: add rows, or raise {held_out}--margin or the budget."
        return (
            f"To prove a loss under {_margin(estimate.margin)} takes at least {estimate.fewest_rows:,} rows"
            f"{usual_rows}. This run has {rows}.{advice}"
        )
    if estimate.smallest_gain is None:
        return f"{rows} cannot prove any gain. That takes more rows, or a budget that covers more."
    least, usual = estimate.smallest_gain * 100, (estimate.typical_gain or 1) * 100
    more = f" (typically {usual:.0f})" if usual >= least + 1 else ""
    return f"The smallest gain that {rows} can prove is {least:.1f} points{more}."


def _margin(margin: float) -> str:
    return "1 point" if margin == 0.01 else f"{margin * 100:g} points"


def is_worse(result: Comparison) -> bool:
    """Whether the whole interval of the gain is below zero, or below the loss that is allowed."""
    return result.test.interval is not None and result.test.interval[1] < -result.test.margin


def two_sides(result: Comparison) -> bool:
    """Whether there is anything to compare: another prompt, or another model."""
    if isinstance(result, Optimization) and not result.baseline_model:
        return result.candidate != result.original_prompt
    return True


def describe_verdict(result: Comparison) -> str:
    test, searched = result.test, isinstance(result, Optimization)
    new, old = ("The new prompt", "the original") if searched else ("Prompt B", "prompt A")
    if result.baseline_model:
        new = f"{new} on {without_address(result.model)}"
        old = f"{old} on {without_address(result.baseline_model)}"
    if result.verdict == "better":
        return f"{new} beats {old}."
    if result.verdict == "risky":
        failed = " and ".join(dict.fromkeys(f'"{check.name}"' for check in result.guards if not check.held))
        standing = "scores higher than"
        if test.margin and test.interval and test.interval[0] <= 0:
            standing = f"is within {_margin(test.margin)} of"
        return f"{new} {standing} {old}, but is not safe to use. It fails the guard {failed}."
    if result.verdict == "untested":
        if test.unscored:
            return "No row could be scored for both prompts."
        return "There were too few rows, or too little budget, for a test."
    if isinstance(result, Optimization) and not two_sides(result):
        return _why_the_original_stays(result)
    return _describe_cheaper(result, new, old) if test.margin else _describe_no_proof(result, new, old)


def _why_the_original_stays(result: Optimization) -> str:
    tried = result.details.candidates
    if tried and tried[0].score == 1 and not result.test.margin:
        rows = count(tried[0].rows, "search row")
        return f"The search had nothing to mend. The original got full marks on {rows}."
    if tried and not any(each.rows for each in tried[1:]):
        causes = Counter(
            each.fate.removeprefix("dropped: ") for each in tried[1:] if each.fate != "not raced"
        )
        cause = f" The commonest cause: {causes.most_common(1)[0][0]}." if causes else ""
        return f"No new prompt was tried.{cause}"
    if result.test.margin:
        return "The search found no shorter prompt that does as well."
    return "The search found nothing better than the original."


def _describe_no_proof(result: Comparison, new: str, old: str) -> str:
    test = result.test
    if result.verdict == "unproven" and test.interval and test.interval[0] > 0:
        return f"{new} is ahead on the mean, but behind on one model."
    if result.verdict == "unproven":
        return f"{new} is ahead, but that could be chance.{_to_settle(result)}"
    if is_worse(result):
        return f"{new} is worse than {old}."
    if test.gain and not isinstance(result, Optimization):
        return f"{new} is behind, but that could be chance."
    return f"{new} is not ahead of {old}."


def _describe_cheaper(result: Comparison, new: str, old: str) -> str:
    test, margin = result.test, _margin(result.test.margin)
    if result.verdict == "no_worse":
        return f"{new} costs less than {old}. It is proven to lose less than {margin}."
    if result.saving and not result.saving.cheaper:
        if (result.saving.usd or result.saving.tokens) > 0 and not result.baseline_model:
            return f"{new} costs less than {old} on these rows, but that could be chance."
        return f"{new} costs no less than {old}."
    if result.verdict == "no_gain":
        return f"{new} costs less, but is {-(test.gain or 0) * 100:.1f} points behind {old}."
    if test.interval and test.interval[0] > -test.margin:
        return f"{new} is within {margin} on the mean, but not on each model."
    return f"{new} costs less, but a loss of {margin} is not ruled out.{_to_settle(result)}"


def _to_settle(result: Comparison) -> str:
    rows = result.test.rows_to_settle
    return f" About {count(rows, 'test row')} would settle it." if rows else ""


def describe_files(result: Optimization, folder: str = "") -> str:
    """Which file to use. `folder` is where they are, from the reader's place."""
    file = f"{folder}prompt.json" if result.has_program else f"{folder}prompt.txt"
    if result.verdict in SAFE_TO_SHIP:
        patch = f" To put it into your files: git apply {folder}prompts.diff" if result.diff else ""
        return f"{file} holds the new prompt.{patch}"
    if result.candidate == result.original_prompt:
        return f"{file} keeps the original."
    return f"{file} keeps the original, and the new prompt is in {folder}candidate.txt."


def describe_evidence(result: Comparison) -> list[str]:
    """The scores, and then all that qualifies them."""
    test = result.test
    rows = count(test.rows, "held-out row" if isinstance(result, Optimization) else "row")
    if test.interval and not two_sides(result):
        return [f"It scores {test.original:.1%} on {rows}.", *describe_caveats(result)]
    lines = []
    if test.interval and test.gain is not None:
        low, high = test.interval
        lines.append(
            f"{test.original:.1%} → {test.optimized:.1%} on {rows}: {points(test.gain)} points "
            f"({test.confidence * 100:g}% interval {points(low)} to {points(high)})."
        )
    lines += describe_caveats(result) + describe_guards(result) + describe_quotes(result)
    if entropy := result.entropy:
        low, high = entropy.interval
        lines.append(
            f"Variety of meaning (entropy): {entropy.before:.2f} → {entropy.after:.2f} "
            f"(95% interval of the change {low:+.2f} to {high:+.2f})."
        )
    return lines


def describe_caveats(result: Comparison) -> list[str]:
    """How the scores came about, where that matters to how far they can be trusted."""
    test, lines = result.test, []
    if test.model_written:
        lines.append(
            f"A model wrote {test.model_written:,} of these rows, so the result may not hold for real inputs."
        )
    if not two_sides(result):
        return lines
    for model, own in result.by_model.items() if isinstance(result, Optimization) else ():
        if own.interval:
            span = " to ".join(map(points, own.interval))
            lines.append(f"{model}: {own.original:.1%} → {own.optimized:.1%} ({span}).")
    if test.look > 1:
        lines.append(f"This is look {test.look} at these rows, so the interval is stricter.")
    if test.unscored and test.rows:
        lines.append(f"Left out for both prompts: {count(test.unscored, 'row')} that could not be scored.")
    if test.counted_against:
        rows = count(test.counted_against, "row")
        lines.append(f"Counted as a loss for the new prompt: {rows} that only one prompt could be scored on.")
    if result.baseline_model and result.saving and result.saving.usd is None:
        lines.append(f"A price is unknown, so {without_address(result.model)} is taken to be the cheaper.")
    if result.win_rate:
        lines.append(describe_win_rate(result.win_rate))
    return lines


def describe_guards(result: Comparison) -> list[str]:
    """What a reader must know before using the new prompt: each failed guard, what went, and what fell."""
    lines = []
    for check in result.guards:
        if not check.held:
            lines.append(f"Guard {check.name} failed. {check.detail}")
        elif check.notable:
            lines.append(check.detail)
    if held := [check.name for check in result.guards if check.held]:
        lines.append(f"Guards that held: {', '.join(dict.fromkeys(held))}.")
    return lines + describe_dips(result)


def describe_dips(result: Comparison) -> list[str]:
    lower = [each for each in result.slices if each.after < each.before and not each.fell]
    lower.sort(key=lambda each: (each.after - each.before) * each.rows)
    shown = [
        f"{each.name} {each.before:.0%} → {each.after:.0%} on {count(each.rows, 'row')}"
        for each in lower[:_MOST_LOWER]
    ]
    more = f"; and {len(lower) - _MOST_LOWER} more" if len(lower) > _MOST_LOWER else ""
    return [f"Lower, but within chance: {'; '.join(shown)}{more}."] if lower else []


def describe_quotes(result: Comparison) -> list[str]:
    if not (isinstance(result, Optimization) and result.quoted_rows):
        return []
    rows = "row" if len(result.quoted_rows) == 1 else "rows"
    return [f"The new prompt quotes {rows} {', '.join(map(str, result.quoted_rows))}."]


def describe_cost(result: Comparison) -> list[str]:
    """What it costs to use the new prompt, against the original."""
    if not (result.details.per_1000_calls and two_sides(result)):
        return []
    before, after = result.details.per_1000_calls
    tokens = (
        f"{before.tokens:,} → {count(after.tokens, 'token')} ({percent_change(before.tokens, after.tokens)})"
    )
    price = ""
    if before.usd and after.usd is not None:
        price = f", {dollars(before.usd)} → {dollars(after.usd)} ({percent_change(before.usd, after.usd)})"
    return [f"Cost per {cost_unit(result)}: {tokens}{price}."]


def cost_unit(result: Comparison) -> str:
    """A program may make several calls for one row."""
    several = any(usage.calls > 1000 for usage in result.details.per_1000_calls or ())
    return "1,000 rows" if several else "1,000 calls"


def describe_evaluation(result: Evaluation) -> list[str]:
    """The score, and then what qualifies it."""
    low, high = result.interval
    lines = [f"{result.score:.1%} on {count(result.rows, 'row')} (95% interval {low:.1%} to {high:.1%})."]
    if result.no_answer:
        lines.append(f"Counted as wrong: {count(result.no_answer, 'output')} that held no answer.")
    if result.unscored:
        lines.append(f"Left out: {count(result.unscored, 'row')} that could not be scored.")
    if result.entropy is not None:
        lines.append(f"Entropy: {result.entropy:.2f}")
    return lines


def describe_win_rate(wins: WinRate) -> str:
    longer = (
        f" The longer answer won {wins.longer_won:.0%} of decided pairs."
        if wins.longer_won is not None
        else ""
    )
    low, high = wins.interval
    return (
        f"Win rate: {wins.rate:.0%} ({low:.0%} to {high:.0%}) when the judge saw the new answer beside the "
        f"old. With their order swapped, it agreed with itself on {wins.consistency:.0%} of pairs.{longer}"
    )
