"""PromISe's tables and figures, from each row's score."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from burnish.bench.cell import Json
from burnish.bench.findings import Findings, grouped, spread
from burnish.bench.promise.exam_data import Exam
from burnish.evaluation.stats import mean_interval, paired_interval
from burnish.report.sections import BarChart, Cell, LineChart, Section, Series, Table, WordCloud
from burnish.scoring.answers.extract import words

MANUAL = "manual"
# The traits of the paper's section 4.5: how each is found, and the share of its winners that have it.
TRAITS = {
    "Careful consideration": (r"careful|thorough|think|consider|analy[sz]e|仔细|认真|思考", 0.9123),
    "Welcome message": (r"\A\W*(welcome|hello|greetings|欢迎|你好)", 0.807),
    "Encouraging tone": (r"good luck|let'?s |do your best|have fun|you can do|enjoy|加油|祝", 0.7544),
    "Background information": (
        r"background|(study|field|branch) of|topics|covers?\b|背景|涵盖|涉及|考查",
        0.4035,
    ),
    "Specific guidance": (r"only one|one correct|(select|choose|pick) the|只有一|选出|选择最", 0.3684),
}
_OWN_MANUAL = (
    "The manual prompt has the benchmark's layout in burnish's words; --prompt-file takes the original."
)
_PLAIN = """a an and are as at be by can each for from has have in is it its of on or s that the their these
    this to was will with you your"""
_HAN = r"[\u4e00-\u9fff]"
_LISTED_WORDS, _CLOUD_WORDS = 20, 80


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


def exam_findings(
    exam: Exam, scored: Sequence[Scored], *, held_out: bool, curve: bool, own_manual: bool
) -> Findings:
    """The tables and figures.

    Args:
        exam: The benchmark.
        scored: Each model's and method's result on each task.
        held_out: Whether some rows went to a search.
        curve: Whether each round's leader was scored.
        own_manual: Whether the manual prompt is in our wording.
    """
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
    comparisons = [
        _groups(complete, manual, len(exam.groups)),
        *_between_methods(complete),
        *_tasks(scored, manual),
        *(_rounds(complete, manual) if curve else ()),
    ]
    wording = _OWN_MANUAL if own_manual else ""
    comparisons = [replace(each, note=f"{each.note} {wording}".strip()) for each in comparisons]
    results = [_record(each, manual) for each in scored]
    prompts = [_winner(each, manual) for each in winners]
    return Findings(exam.name, results, [*comparisons, *_traits(winners)], notes, prompts, wording)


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


def _winner(each: Scored, manual: Manuals) -> Json:
    """A line of table 5."""
    before = manual.get((each.model, each.task))
    names = {"task": each.task, "model": each.model, "method": each.method}
    scores = {"manual_score": fmean(before.scores) if before else None, "score": fmean(each.scores)}
    return names | scores | {"prompt": each.prompt}


def _groups(scored: Sequence[Scored], manual: Manuals, all_tasks: int) -> Table:
    groups = list(dict.fromkeys(each.group for each in scored))
    rows = [
        [
            *names,
            len(_pooled(own)),
            _accuracy(own),
            _change(own, manual),
            *(_accuracy([each for each in own if each.group == group]) for group in groups),
        ]
        for names, own in grouped(scored, lambda each: (each.model, each.method)).items()
    ]
    tasks = len({each.task for each in scored})
    return Table(
        ["Model", "Method", "Rows", "Average", "Change", *groups],
        rows,
        title=f"Accuracy by group, on {tasks} of the {all_tasks} tasks",
        note="Percent of all the questions, with 95% intervals. The change is paired, against manual.",
    )


def _between_methods(scored: Sequence[Scored]) -> Iterator[Table]:
    """Such as PromISe against APE, and against itself without introspection."""
    rows = []
    for model, own in grouped([each for each in scored if each.searched], lambda each: each.model).items():
        methods = grouped(sorted(own, key=lambda each: each.task), lambda each: each.method)
        for first, second in combinations(methods, 2):
            before, after = _pooled(methods[first]), _pooled(methods[second])
            gain = spread(fmean(after) - fmean(before), paired_interval(before, after), "+.1f")
            rows.append([model, second, first, gain])
    if rows:
        note = "Paired, in points, with 95% intervals."
        yield Table(["Model", "Method", "Against", "Change"], rows, title="Between the searches", note=note)


def _tasks(scored: Sequence[Scored], manual: Manuals) -> Iterator[Section]:
    rows = [
        [each.task, each.model, each.method, len(each.scores), _accuracy([each]), _change([each], manual)]
        for each in scored
    ]
    yield Table(["Task", "Model", "Method", "Rows", "Accuracy", "Change"], rows, title="Accuracy by task")
    compared = [each for each in scored if each.method != MANUAL and (each.model, each.task) in manual]
    for (model,), own in grouped(compared, lambda each: (each.model,)).items():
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
    for names, own in grouped(searched, lambda each: (each.model, each.method)).items():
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
    """As in the paper, each task's winner counts, even where that is the manual prompt."""
    if not winners:
        return

    def shares(prompts: Sequence[str]) -> list[Cell]:
        return [
            fmean(bool(re.search(pattern, prompt, re.I)) for prompt in prompts)
            for pattern, _ in TRAITS.values()
        ]

    seeds = list({each.task: each.seed for each in winners}.values())
    rows: list[list[Cell]] = [["Any", MANUAL, len(seeds), *shares(seeds)]]
    for names, own in grouped(winners, lambda each: (each.model, each.method)).items():
        rows.append([*names, len(own), *shares([each.prompt for each in own])])
    rows.append(["The paper: Baichuan-13B on MMLU", "promise", 57, *(share for _, share in TRAITS.values())])
    note = "The share of the winning prompts that have each trait, going by keywords."
    yield Table(["Model", "Method", "Tasks", *TRAITS], rows, ".0%", title="Traits of the winners", note=note)

    new_prompts = [each.prompt for each in winners if each.prompt != each.seed]
    counts = Counter(word for prompt in new_prompts for word in sorted(_vocabulary(prompt)))
    if counts:
        yield WordCloud(dict(counts.most_common(_CLOUD_WORDS)), title="Word cloud of the new winners")
        yield Table(["Word", "Winners"], counts.most_common(_LISTED_WORDS), title="Words of the new winners")


def _vocabulary(text: str) -> set[str]:
    """Chinese has no spaces, and most of its words are two characters long, so every such pair counts."""
    text = re.sub(r"\{\w+\}", " ", text)
    pairs = re.findall(rf"(?=({_HAN}{{2}}))", text)
    return {*words(re.sub(_HAN, " ", text)), *pairs} - set(_PLAIN.split())
