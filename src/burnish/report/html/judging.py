"""How a judged run was scored, and how varied its answers were."""

from burnish.core.results import PREFERENCES, Optimization, Probe
from burnish.report.html.changes import finalist
from burnish.report.sections import LineChart, Section, Series, Table, Text

_MEASURES = (
    "Variety of meaning (semantic entropy) is 0 when a row's answers all mean the same, and 1 when no two "
    "are related. Variety of wording is the same for words alone."
)
_GUIDANCE = {"none": "Nothing", "conservative": "Be consistent", "creative": "Be creative"}


def sections(result: Optimization) -> list[Section]:
    return [
        *_standard(result),
        *_checks(result),
        *_variety(result),
        *_probe(result.details.probe),
        *_score_against_variety(result),
    ]


def preference(result: Optimization) -> str:
    if not result.preference:
        return ""
    return (
        f"The search gave a bonus for {PREFERENCES[result.preference]}, so a prompt with a slightly lower "
        "score could win. No score on this page includes the bonus."
    )


def _standard(result: Optimization) -> list[Section]:
    if result.metric != "judge":
        return []
    asked = [
        f"Requirements: {result.requirements}" if result.requirements else "",
        f"Rubric: {result.rubric}" if result.rubric else "",
        preference(result),
    ]
    text = "\n\n".join(["A model, the judge, read each answer and scored it.", *filter(None, asked)])
    return [Text(text, title="What counts as a good answer")]


def _checks(result: Optimization) -> list[Section]:
    rows = []
    for check in result.details.judge_checks:
        counts = (check.scored_right, check.compared_right, check.consistent)
        rows.append((check.model, *(f"{count} of {check.pairs}" for count in counts)))
    table = Table(
        ("Judge", "Scored it lower", "Ranked it lower", "Same in both orders"),
        rows,
        title="Does the judge notice a bad answer?",
        note="It was shown a plainly spoiled answer beside a sound one. "
        "Passing does not show that it shares your taste.",
    )
    return [table] if rows else []


def _variety(result: Optimization) -> list[Section]:
    changes = {"Meaning": result.entropy, "Wording": result.lexical_diversity}
    rows = [
        (name, change.before, change.after, "{:+.2f} to {:+.2f}".format(*change.interval))
        for name, change in changes.items()
        if change
    ]
    columns = ("Variety of", "Original", "New prompt", "Change, 95% interval")
    return [Table(columns, rows, ".2f", title="How varied the answers are", note=_MEASURES)] if rows else []


def _probe(probe: Probe | None) -> list[Section]:
    if not probe:
        return []
    chance = "p < 0.001" if probe.p_value < 0.001 else f"p = {probe.p_value:.3f}"
    return [
        Table(
            ("Added to the prompt", "Score", "Variety of meaning", "Variety of wording"),
            [
                (_GUIDANCE[each.style], each.quality, f"{each.entropy:.2f}", f"{each.lexical_diversity:.2f}")
                for each in probe.styles
            ],
            title=f"The judge prefers {PREFERENCES[probe.preference]}",
            note=f"Before the search, {probe.questions} rows were answered {probe.samples} times under each "
            "of these. The score and asking for creativity "
            f"correlate at {probe.correlation:+.2f} ({chance}).",
        )
    ]


def _score_against_variety(result: Optimization) -> list[Section]:
    measured = [each for each in result.details.candidates if None not in (each.entropy, each.score)]
    best = finalist(result)
    kinds = {
        "New prompt": [each for each in measured if each.id == best != 0],
        "Original": [each for each in measured if each.id == 0],
        "Other candidates": [each for each in measured if each.id not in (0, best)],
    }
    series = [
        Series(
            name,
            [(each.entropy or 0.0, each.score or 0.0) for each in kind],
            [f"Candidate {each.id}, on {each.rows:,} rows" for each in kind],
            joined=False,
        )
        for name, kind in kinds.items()
    ]
    chart = LineChart(
        series,
        x_label="Variety of meaning",
        x_format=".2f",
        title="Score against variety",
        note="Each prompt that the search tried, on the rows that it was tried on.",
    )
    return [chart] if measured else []
