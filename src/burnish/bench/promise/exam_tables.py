"""PromISe's tables and figures, from each row's score."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from burnish.bench.cell import Json
from burnish.bench.findings import Findings, spread
from burnish.evaluation.stats import mean_interval, paired_interval
from burnish.report.sections import BarChart, Cell, LineChart, Section, Series, Table
from burnish.scoring.answers.extract import words

MANUAL = "manual"
# The traits of the paper's section 4.5.
TRAITS = {
    "Careful consideration": r"careful|thorough|think|consider|analy[sz]e|仔细|认真|思考",
    "Welcome message": r"welcome|hello|greetings|欢迎|你好",
    "Encouraging tone": r"good luck|let'?s |do your best|have fun|you can do|enjoy|加油|祝",
    "Background information": r"background|(study|field|branch) of|topics|covers?\b|背景|涵盖|涉及|考查",
    "Specific guidance": r"only one|one correct|(select|choose|pick) the|letter|只有一|选出|选择最|字母",
}
_PLAIN = """a an and answer are as at be by can each for from has have in is it its of on options or passage
    question s that the their these this to was will with you your"""
_HAN = r"[\u4e00-\u9fff]"
_WORDS = 20


class Scored(NamedTuple):
    model: str
    method: str
    task: str
    group: str
    prompt: str
    seed: str  # the manual prompt
    rounds: list[list[float | None]]  # each row's score, for each round's leader
    no_answer: int

    @property
    def scores(self) -> list[float]:
        return [score for score in self.rounds[-1] if score is not None]

    @property
    def searched(self) -> bool:
        return not self.method.startswith(MANUAL)


def exam_findings(name: str, scored: Sequence[Scored], *, held_out: bool, curve: bool) -> Findings:
    scored = _on_the_same_rows(scored)
    complete = _comparable(scored)
    manual = {(each.model, each.task): each for each in scored if each.method == MANUAL}
    notes = [
        "Scores are on held-out rows, which no search saw. The paper's tables appear to include the search "
        "rows, so expect smaller gains here."
        if held_out
        else "Nothing was searched, so all the rows are scored."
    ]
    if unread := sum(each.no_answer for each in scored):
        notes.append(f"Replies with no option in them, counted as wrong: {unread:,}. See --max-tokens.")
    winners = [each for each in scored if each.searched]
    sections = [
        _groups(complete, manual),
        *_tasks(scored, manual),
        *(_rounds(complete, manual) if curve else ()),
        *_traits([each for each in winners if each.prompt != each.seed]),
    ]
    results = [_record(each, manual) for each in scored]
    prompts = [
        {"task": each.task, "model": each.model, "method": each.method, "prompt": each.prompt}
        for each in winners
    ]
    return Findings(name, results, sections, notes, prompts)


Manuals = dict[tuple[str, str], Scored]


def _on_the_same_rows(scored: Sequence[Scored]) -> list[Scored]:
    """A row that one method could not be scored on is left out for all of that model's."""
    missing: dict[tuple[str, str], set[int]] = {}
    for each in scored:
        gaps = {row for scores in each.rounds for row, score in enumerate(scores) if score is None}
        missing.setdefault((each.model, each.task), set()).update(gaps)

    def kept(each: Scored) -> Scored:
        gone = missing[each.model, each.task]
        rounds = [[score for row, score in enumerate(scores) if row not in gone] for scores in each.rounds]
        return each._replace(rounds=rounds)

    return [each for each in map(kept, scored) if each.scores]


def _comparable(scored: Sequence[Scored]) -> list[Scored]:
    """In an unfinished grid, only the tasks that a model has under every method are averaged."""
    methods, counts = {each.method for each in scored}, Counter((each.model, each.task) for each in scored)
    return [each for each in scored if counts[each.model, each.task] == len(methods)]


def _by(
    scored: Sequence[Scored], key: Callable[[Scored], tuple[str, ...]]
) -> dict[tuple[str, ...], list[Scored]]:
    groups: dict[tuple[str, ...], list[Scored]] = {}
    for each in scored:
        groups.setdefault(key(each), []).append(each)
    return groups


def _pooled(scored: Sequence[Scored]) -> list[float]:
    return [score for each in scored for score in each.scores]


def _accuracy(scored: Sequence[Scored]) -> str | None:
    return spread(fmean(scores), mean_interval(scores)) if (scores := _pooled(scored)) else None


def _gain(scored: Sequence[Scored], manual: Manuals) -> tuple[float, tuple[float, float]] | None:
    if scored[0].method == MANUAL or any((each.model, each.task) not in manual for each in scored):
        return None
    before, after = _pooled([manual[each.model, each.task] for each in scored]), _pooled(scored)
    return fmean(after) - fmean(before), paired_interval(before, after)


def _change(scored: Sequence[Scored], manual: Manuals) -> str | None:
    return spread(*gain, "+.1f") if (gain := _gain(scored, manual)) else None


def _record(each: Scored, manual: Manuals) -> Json:
    low, high = mean_interval(each.scores)
    gain, (gain_low, gain_high) = _gain([each], manual) or (None, (None, None))
    names = {"model": each.model, "method": each.method, "task": each.task, "group": each.group}
    figures = {"rows": len(each.scores), "score": fmean(each.scores), "low": low, "high": high, "gain": gain}
    return names | figures | {"gain_low": gain_low, "gain_high": gain_high}


def _groups(scored: Sequence[Scored], manual: Manuals) -> Table:
    groups = list(dict.fromkeys(each.group for each in scored))
    rows = [
        [
            *names,
            len(_pooled(own)),
            *(_accuracy([each for each in own if each.group == group]) for group in groups),
            _accuracy(own),
            _change(own, manual),
        ]
        for names, own in _by(scored, lambda each: (each.model, each.method)).items()
    ]
    return Table(
        ["Model", "Method", "Rows", *groups, "Average", "Change"],
        rows,
        title="Accuracy by group",
        note="Percent of all the questions, with 95% intervals. The change is paired, against manual.",
    )


def _tasks(scored: Sequence[Scored], manual: Manuals) -> Iterator[Section]:
    rows = [
        [each.task, each.model, each.method, len(each.scores), _accuracy([each]), _change([each], manual)]
        for each in scored
    ]
    yield Table(["Task", "Model", "Method", "Rows", "Accuracy", "Change"], rows, title="Accuracy by task")
    compared = [each for each in scored if each.method != MANUAL and (each.model, each.task) in manual]
    for (model,), own in _by(compared, lambda each: (each.model,)).items():
        gains = {
            (each.method, each.task): fmean(each.scores) - fmean(manual[model, each.task].scores)
            for each in own
        }
        tasks = list(dict.fromkeys(task for _, task in sorted(gains, key=lambda key: -gains[key])))
        series: dict[str, Sequence[float | None]] = {
            each.method: [gains.get((each.method, task)) for task in tasks] for each in own
        }
        yield BarChart(tasks, series, "+.1%", title=f"Change by task: {model}")


def _rounds(scored: Sequence[Scored], manual: Manuals) -> Iterator[Section]:
    searched = [each for each in scored if each.searched]
    last, curves = max((len(each.rounds) for each in searched), default=0), {}
    for names, own in _by(searched, lambda each: (each.model, each.method)).items():
        # A search that ended early keeps its last leader.
        rounds = [[each._replace(rounds=each.rounds[:count]) for each in own] for count in range(1, last + 1)]
        start = [[manual[each.model, each.task] for each in own]] if manual else []
        curves[names] = [fmean(_pooled(each)) for each in (*start, *rounds)]
    if curves:
        first, title = 0 if manual else 1, "Held-out accuracy by round"
        columns = ["Model", "Method", *(f"Round {n}" if n else "Manual" for n in range(first, last + 1))]
        yield Table(columns, [[*names, *curve] for names, curve in curves.items()], title=title)
        series = [Series(", ".join(names), list(enumerate(curve, first))) for names, curve in curves.items()]
        yield LineChart(series, "Round", "Accuracy", title=title)


def _traits(winners: Sequence[Scored]) -> Iterator[Section]:
    if not winners:
        return

    def added(pattern: str, each: Scored) -> bool:
        return len(re.findall(pattern, each.prompt, re.I)) > len(re.findall(pattern, each.seed, re.I))

    rows: list[list[Cell]] = [
        [*names, len(own), *(fmean(added(pattern, each) for each in own) for pattern in TRAITS.values())]
        for names, own in _by(winners, lambda each: (each.model, each.method)).items()
    ]
    note = "The share of the new winning prompts that add each trait, going by keywords."
    yield Table(
        ["Model", "Method", "Winners", *TRAITS], rows, ".0%", title="Traits of the winners", note=note
    )
    new_words = (_vocabulary(each.prompt) - _vocabulary(f"{each.seed} {_PLAIN}") for each in winners)
    counts = Counter(word for found in new_words for word in sorted(found))
    yield Table(["Word", "Winners"], counts.most_common(_WORDS), title="Words that the winners added")


def _vocabulary(text: str) -> set[str]:
    """Chinese has no spaces, and most of its words are two characters long, so every such pair counts."""
    pairs = re.findall(rf"(?=({_HAN}{{2}}))", text)
    return {*words(re.sub(_HAN, " ", text)), *pairs}
