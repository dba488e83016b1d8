"""A run's details as tables and charts."""

from collections import Counter

from burnish.core.results import PREFERENCES, Details, Optimization, Pair, Probe
from burnish.report.phrases import dollars
from burnish.report.sections import HeatMap, LineChart, Section, Series, Table
from burnish.scoring.answers.extract import fold
from burnish.scoring.metrics import METRICS

_NO_ANSWER = "(no answer)"
_MOST_LABELS = 8  # in a grid; more get a list of the commonest confusions
_MOST_CONFUSIONS = 15


def slices(result: Optimization) -> list[Section]:
    """Recall by label and accuracy by field, with the worst change first."""
    if len(result.slices) < 2 or not changed(result):
        return []
    ordered = sorted(result.slices, key=lambda each: each.after - each.before)
    rows = [(each.name, each.rows, each.before, each.after, "fell" if each.fell else "") for each in ordered]
    columns = ("Label, field or rule", "Rows", "Original", "New prompt", "Beyond chance")
    note = "The share of its rows that each prompt got right."
    return [Table(columns, rows, title="Who gains and who loses", note=note)]


def confusions(result: Optimization) -> list[Section]:
    """What each prompt answered for each right label."""
    pairs = _scored(result)
    metric = METRICS.get(result.metric)
    classes = [metric.class_of(pair.target or "") for pair in pairs] if metric else []
    rights = [each for each in classes if each]
    if not pairs or len(rights) < len(pairs):
        return []
    targets = set(rights)
    answers = {side.answer for pair in pairs for side in (pair.before, pair.after) if side.answer}
    spelling = {fold(label): label for label in (*sorted(targets), *sorted(answers))}
    name = {label: spelling[fold(label)] for label in targets | answers}
    before, after = (
        Counter(
            (name[right], name.get(getattr(pair, side).answer, _NO_ANSWER))
            for right, pair in zip(rights, pairs, strict=True)
        )
        for side in ("before", "after")
    )
    both = before + after
    rows = sorted({right for right, _ in both})
    columns = rows + sorted(
        {given for _, given in both} - {*rows}, key=lambda label: (label == _NO_ANSWER, label)
    )
    if len(columns) > _MOST_LABELS:
        wrong = [(*key, before[key], after[key]) for key, _ in both.most_common() if key[0] != key[1]]
        return [
            Table(
                ("Right label", "Answered", "Original", "New prompt"),
                wrong[:_MOST_CONFUSIONS],
                title="The commonest confusions",
                note=f"{min(len(wrong), _MOST_CONFUSIONS)} of {len(wrong):,} kinds, in rows.",
            )
        ] * bool(wrong)
    sides = {"Original": before, "New prompt": after} if changed(result) else {"Original": before}
    return [
        HeatMap(
            rows,
            columns,
            [[counts[right, given] for given in columns] for right in rows],
            format=",",
            corner="Answered →\nRight ↓",
            darkest=max((before | after).values()),
            confusions=True,
            title=title,
        )
        for title, counts in sides.items()
    ]


def unanswered(result: Optimization) -> list[str]:
    """A gain can come from getting any answer at all, and the reader should know when it did."""
    metric = METRICS.get(result.metric)
    pairs = _scored(result) if metric and metric.reads_answer else []
    before = sum(pair.before.answer is None for pair in pairs)
    after = sum(pair.after.answer is None for pair in pairs)
    if not (before or after):
        return []
    new = f", and {after:,} with the new prompt" * changed(result)
    return [f"Outputs with no clear answer count as wrong: {before:,} with the original{new}."]


def _scored(result: Optimization) -> list[Pair]:
    return [pair for pair in result.details.pairs if None not in (pair.before.score, pair.after.score)]


def changed(result: Optimization) -> bool:
    return result.candidate != result.original_prompt


def progress(details: Details) -> list[Section]:
    rounds = [each for each in details.rounds if each.score is not None]
    if not rounds:
        return []
    priced = all(each.spent.usd for each in rounds)
    points = [((each.spent.usd or 0) if priced else each.spent.tokens, each.score or 0.0) for each in rounds]
    labels = [f"Round {each.number}, candidate {each.best}" for each in rounds]
    if details.candidates and (start := details.candidates[0].score) is not None:
        points, labels = [(0, start), *points], ["The original", *labels]
    return [
        LineChart(
            [Series("The leader", points, labels)],
            x_label="Dollars spent" if priced else "Tokens spent",
            x_format=".3g" if priced else ",.0f",
            title="Score against spend",
            note="The leader's score on search rows. It was chosen on them, so this flatters it.",
        )
    ]


def spending(result: Optimization) -> list[Section]:
    roles = result.details.usage_by_role
    width = 5 if any(usage.usd for usage in roles.values()) else 4  # with or without a price
    rows = [
        (
            role.capitalize(),
            usage.calls,
            usage.input_tokens,
            usage.output_tokens,
            "unknown" if usage.usd is None else dollars(usage.usd),
        )[:width]
        for role, usage in (*roles.items(), ("total", result.usage))
    ]
    return [
        Table(
            ("Role", "Calls", "Tokens in", "Tokens out", "Price")[:width],
            rows,
            title="What the run spent" + ", on all its models" * bool(result.models),
            note=f"The test is included. Budget: {result.budget}.",
        )
    ]


def judging(result: Optimization) -> list[Section]:
    """The judge's check, the probe, and quality against entropy."""
    details, sections = result.details, list[Section]()
    if details.judge_checks:
        sections.append(
            Table(
                ("Judge", "Scored it lower", "Ranked it lower", "Same in both orders"),
                [
                    (
                        check.model,
                        *(
                            f"{count} of {check.pairs}"
                            for count in (check.scored_right, check.compared_right, check.consistent)
                        ),
                    )
                    for check in details.judge_checks
                ],
                title="The judge's check",
                note="Shown a plainly spoiled answer and a sound one, did the judge notice? "
                "Passing does not show that it shares your taste.",
            )
        )
    if details.probe:
        sections.append(_probe(details.probe))
    measured = [each for each in details.candidates if each.entropy is not None and each.score is not None]
    if measured:
        finalist = details.rounds[-1].best if details.rounds else 0
        kinds = {
            "Finalist": [each for each in measured if each.id == finalist != 0],
            "Original": [each for each in measured if each.id == 0],
            "Other candidates": [each for each in measured if each.id not in (0, finalist)],
        }
        sections.append(
            LineChart(
                [
                    Series(
                        name,
                        [(each.entropy or 0.0, each.score or 0.0) for each in kind],
                        [f"Candidate {each.id}, on {each.rows:,} rows" for each in kind],
                        joined=False,
                    )
                    for name, kind in kinds.items()
                ],
                x_label="Entropy: 0 is one meaning, 1 is all different",
                x_format=".2f",
                title="Quality against entropy",
                note="Each candidate, on the search rows that it met.",
            )
        )
    if result.entropy:
        changes = {"Entropy": result.entropy, "Wording": result.lexical_diversity}
        sections.append(
            Table(
                ("Measure", "Original", "New prompt", "95% interval of the change"),
                [
                    (name, change.before, change.after, "{:+.2f} to {:+.2f}".format(*change.interval))
                    for name, change in changes.items()
                    if change
                ],
                format=".2f",
                title="How varied the answers are",
                note="On held-out rows. Each row above shows its answers grouped by meaning.",
            )
        )
    return sections


def _probe(probe: Probe) -> Section:
    chance = "p < 0.001" if probe.p_value < 0.001 else f"p = {probe.p_value:.3f}"
    return Table(
        ("Guidance", "Quality", "Entropy", "Wording"),
        [
            (each.style.capitalize(), each.quality, f"{each.entropy:.2f}", f"{each.lexical_diversity:.2f}")
            for each in probe.styles
        ],
        title=f"The probe: this task prefers {PREFERENCES[probe.preference]}",
        note=f"Quality and creative guidance correlate at {probe.correlation:+.2f} ({chance}), "
        f"over {probe.questions} questions with {probe.samples} answers each.",
    )
