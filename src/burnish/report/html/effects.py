"""Who gains and who loses: the held-out rows by label, field and criterion."""

from collections import Counter

from burnish.core.results import Optimization, Pair
from burnish.report.phrases import count, points, two_sides
from burnish.report.sections import HeatMap, Section, Table
from burnish.scoring.answers.extract import fold
from burnish.scoring.metrics import METRICS

_NO_ANSWER = "(no answer)"
_MOST_LABELS = 10  # in a grid; more get a list of the commonest confusions
_MOST_CONFUSIONS = 15


def summary(result: Optimization) -> str:
    gains = [(pair.after.score or 0) - (pair.before.score or 0) for pair in _scored(result)]
    if not (gains and two_sides(result)):
        return ""
    higher, lower = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    return (
        f"Of {count(len(gains), 'held-out row')}, the new prompt scores higher on {higher:,}, "
        f"lower on {lower:,}, and the same on {len(gains) - higher - lower:,}."
    )


def slices(result: Optimization) -> list[Section]:
    """The score on each label, field, criterion and rule, with the worst change first."""
    ordered = sorted(result.slices, key=lambda each: (not each.fell, each.after - each.before))
    if not ordered:
        return []
    columns = ("Label, field, criterion or rule", "Rows", "Original")
    if not two_sides(result):
        return [Table(columns, [(each.name, each.rows, each.before) for each in ordered], ".0%")]
    rows = [
        (each.name, each.rows, each.before, each.after, points(each.after - each.before)) for each in ordered
    ]
    fallen = [place for place, each in enumerate(ordered) if each.fell]
    note = "None fell by more than chance could explain."
    if fallen:
        note = "Those in bold red fell by more than chance could explain."
    note = f"The score on the rows that each applies to, worst change first. {note}"
    return [Table((*columns, "New prompt", "Points"), rows, ".0%", flagged=fallen, note=note)]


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
                ("Expected", "Answered", "Original", "New prompt"),
                wrong[:_MOST_CONFUSIONS],
                title="The labels that are mixed up most often",
                note=f"{min(len(wrong), _MOST_CONFUSIONS)} of {len(wrong):,} kinds, in rows.",
            )
        ] * bool(wrong)
    sides = {"Original": before, "New prompt": after} if two_sides(result) else {"Original": before}
    return [
        HeatMap(
            rows,
            columns,
            [[counts[right, given] for given in columns] for right in rows],
            format=",",
            corner="Answered →\nExpected ↓",
            darkest=max((before | after).values()),
            confusions=True,
            title=f"{title}: which labels it mixes up",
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
    new = f", and {after:,} with the new prompt" * two_sides(result)
    return [f"Outputs with no clear answer count as wrong: {before:,} with the original{new}."]


def _scored(result: Optimization) -> list[Pair]:
    return [pair for pair in result.details.pairs if None not in (pair.before.score, pair.after.score)]
