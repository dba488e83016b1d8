"""How often a judge agrees with people, beside two guesses that need no judge."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from pydantic import Field

from burnish.api.aligning.opinions import BAD, GOOD, TIE, Opinion, better_of
from burnish.core.results import GuardCheck, Interval, Record, Test, Verdict
from burnish.core.usage import Usage
from burnish.evaluation.stats import mean_interval


class Agreement(Record):
    rows: int
    rate: float  # a tie between two replies counts as half
    interval: Interval
    balanced: float  # the mean of the rates for each of people's verdicts


class Alignment(Record):
    """What `align` gives back. An agreement is None where the budget covered no row."""

    judge: Agreement | None  # as it was, on all the rows that it met
    commonest: Agreement | None  # on those rows
    longer: Agreement | None
    verdict: Verdict  # on the new rubric
    test: Test  # of `metric`, on the held-out rows
    metric: str
    guards: list[GuardCheck]
    before: Agreement | None  # on the held-out rows
    after: Agreement | None
    rubric: str  # the saved judge's: the new one if it was proven better, else the original
    candidate: str = Field(repr=False)  # the finalist, whatever the verdict
    judge_file: str
    model: str
    run_dir: str
    usage: Usage


def agreement(opinions: Sequence[Opinion], verdicts: Sequence[str]) -> Agreement | None:
    if not opinions:
        return None
    by_verdict = defaultdict(list)
    for opinion, verdict in zip(opinions, verdicts, strict=True):
        by_verdict[opinion.verdict].append(0.5 if verdict == TIE else float(verdict == opinion.verdict))
    values = [value for each in by_verdict.values() for value in each]
    return Agreement(
        rows=len(values),
        rate=fmean(values),
        interval=mean_interval(values),
        balanced=fmean(map(fmean, by_verdict.values())),
    )


def always_the_commonest(opinions: Sequence[Opinion]) -> list[str]:
    counts = Counter(opinion.verdict for opinion in opinions)
    return [verdict for verdict, _ in counts.most_common(1)] * len(opinions)


def the_longer_one(opinions: Sequence[Opinion]) -> list[str]:
    """The longer of two replies wins. A single reply is good if it is longer than most."""
    lengths = [[len(reply) for reply in opinion.replies] for opinion in opinions]
    if lengths and len(lengths[0]) == 1:
        usual = median(length for [length] in lengths)
        return [GOOD if length > usual else BAD for [length] in lengths]
    return [better_of(first, second) for first, second in lengths]
