"""Results in plain sentences, for the terminal, the page and a pull request alike."""

from pathlib import PureWindowsPath  # which reads either kind of slash

from burnish.core.events import Estimate
from burnish.core.results import Comparison, Evaluation, Optimization, WinRate
from burnish.core.usage import Usage

_MOST_LOWER = 5


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def points(gain: float) -> str:
    return f"{gain * 100:+.1f}"


def dollars(usd: float) -> str:
    return "under $0.0001" if 0 < usd < 0.0001 else f"${usd:,.{4 if 0 < usd < 0.1 else 2}f}"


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
    if estimate.test_rows < estimate.rows:
        return f"{estimate.test_rows:,} of the {count(estimate.rows, 'row')}"
    return count(estimate.rows, "row")


def _describe_power(estimate: Estimate) -> str:
    rows = count(estimate.test_rows, "held-out row" if estimate.command == "optimize" else "row")
    if not estimate.test_rows and estimate.command == "optimize":
        return "No rows are held out, so the result will be untested."
    if estimate.smallest_gain is None:
        return f"{rows} cannot prove any gain."
    least, usual = estimate.smallest_gain * 100, (estimate.typical_gain or 1) * 100
    more = f" (typically {usual:.0f})" if usual >= least + 1 else ""
    return f"The smallest gain that {rows} can prove is {least:.1f} points{more}."


def is_worse(result: Comparison) -> bool:
    """Whether the whole interval of the gain is below zero."""
    return result.test.interval is not None and result.test.interval[1] < 0


def describe_verdict(result: Comparison) -> str:
    test, searched = result.test, isinstance(result, Optimization)
    new, old = ("The new prompt", "the original") if searched else ("Prompt B", "prompt A")
    if result.verdict == "better":
        return f"{new} beats {old}."
    if result.verdict == "risky":
        failed = " and ".join(dict.fromkeys(check.name for check in result.guards if not check.held))
        return f"{new} scores higher than {old}, but is not safe to use. It fails the guard {failed}."
    if result.verdict == "unproven" and test.interval and test.interval[0] > 0:
        return f"{new} is ahead on the mean, but behind on one model."
    if result.verdict == "unproven":
        more = (
            f" About {count(test.rows_to_settle, 'test row')} would settle it." if test.rows_to_settle else ""
        )
        return f"{new} is ahead, but that could be chance.{more}"
    if result.verdict == "untested":
        if test.unscored:
            return "No row could be scored for both prompts."
        return "There were too few rows, or too little budget, for a test."
    if isinstance(result, Optimization) and result.candidate == result.original_prompt:
        candidates = result.details.candidates
        if candidates and not any(each.rows for each in candidates[1:]):
            return "No new prompt was tried."
        return "The search found nothing better than the original."
    if is_worse(result):
        return f"{new} is worse than {old}."
    if not searched and test.gain:
        return f"{new} is behind, but that could be chance."
    return f"{new} is not ahead of {old}."


def describe_evidence(result: Comparison) -> list[str]:
    test, lines = result.test, []
    rows = count(test.rows, "held-out row" if isinstance(result, Optimization) else "row")
    if test.interval and isinstance(result, Optimization) and result.candidate == result.original_prompt:
        return [f"It scores {test.original:.1%} on {rows}."]
    if test.interval and test.gain is not None:
        low, high = test.interval
        lines.append(
            f"{test.original:.1%} → {test.optimized:.1%} on {rows}: {points(test.gain)} points "
            f"({test.confidence * 100:g}% interval {points(low)} to {points(high)})."
        )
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
    lines += describe_guards(result)
    if result.win_rate:
        lines.append(describe_win_rate(result.win_rate))
    if entropy := result.entropy:
        low, high = entropy.interval
        lines.append(
            f"Entropy: {entropy.before:.2f} → {entropy.after:.2f} "
            f"(95% interval of the change {low:+.2f} to {high:+.2f})."
        )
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
    lower = [each for each in result.slices if each.after < each.before and not each.fell]
    if lower:
        lower.sort(key=lambda each: (each.after - each.before) * each.rows)
        shown = [
            f"{each.name} {each.before:.0%} → {each.after:.0%} on {count(each.rows, 'row')}"
            for each in lower[:_MOST_LOWER]
        ]
        more = f"; and {len(lower) - _MOST_LOWER} more" if len(lower) > _MOST_LOWER else ""
        lines.append(f"Lower, but within chance: {'; '.join(shown)}{more}.")
    if isinstance(result, Optimization) and result.quoted_rows:
        rows = "row" if len(result.quoted_rows) == 1 else "rows"
        lines.append(f"The new prompt quotes {rows} {', '.join(map(str, result.quoted_rows))}.")
    return lines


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
    return (
        f"Win rate: {wins.rate:.0%} ({wins.interval[0]:.0%} to {wins.interval[1]:.0%}). "
        f"The judge named the same answer in both orders on {wins.consistency:.0%} of pairs.{longer}"
    )
