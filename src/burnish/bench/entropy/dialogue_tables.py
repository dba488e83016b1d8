"""The entropy paper's tables 2, 3 and 5, and its figure 2, from each question's games."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from burnish.bench.cell import Json
from burnish.bench.findings import Findings, grouped, spread
from burnish.core.results import Preference
from burnish.evaluation.stats import mean_interval, paired_interval
from burnish.report.sections import HeatMap, Section, Table

PLAIN = "plain"
_BASES = ("opro", "spo")


class PlayedQuestion(NamedTuple):
    model: str
    method: str
    rounds: int  # 0 for the plain question
    subset: str
    question: str
    wins: dict[str, float | None]  # against each model's plain answers; None: the verdicts were unreadable
    entropy: float | None
    turns: list[str]


class Preferred(NamedTuple):
    """What a model's shaped searches on a subset aimed for."""

    sign: Preference
    source: str


class Duel(NamedTuple):
    """One question's win rates against one model's plain answers, without shaping and with it."""

    base: PlayedQuestion
    rival: str
    before: float
    after: float


Preferences = Mapping[tuple[str, str], Preferred]  # by model and subset


def dialogue_findings(
    played: Sequence[PlayedQuestion], models: Sequence[str], preferences: Preferences, note: str
) -> Findings:
    systems = grouped(played, lambda each: (each.subset, each.rounds, each.method, each.model))
    results = [record for own in systems.values() for rival in models if (record := _record(own, rival))]
    rates = {(r["task"], r["rounds"], r["method"], r["model"], r["against"]): r["score"] for r in results}
    counts = sorted({each.rounds for each in played} - {0}) or [0]
    subsets = list(dict.fromkeys(each.subset for each in played))
    sections: list[Section] = []
    for rounds in counts:
        rows = list(dict.fromkeys(key[1:] for key in systems if key[1] in (0, rounds)))
        columns = [(subset, rival) for subset in subsets for rival in models]
        sections.append(
            HeatMap(
                [f"{model}, {method}" for _, method, model in rows],
                [f"{subset}, {rival}" for subset, rival in columns],
                [[rates.get((subset, *row, rival)) for subset, rival in columns] for row in rows],
                corner="Against the plain answers of",
                title=f"Win rates after round {rounds}" if rounds else "Win rates",
                darkest=1.0,
            )
        )
        pairs = _shaped_pairs([each for each in played if each.rounds == rounds])
        if duels := _duels(pairs):
            sections += [_average_gains(duels, rounds), _tally(duels, rounds)]
            sections.append(_diagnostics(pairs, preferences, rounds))
    prompts = [
        {"question": each.question, "model": each.model, "method": each.method, "rounds": each.rounds}
        | {"turn": number, "prompt": turn}
        for each in played
        for number, turn in enumerate(each.turns, 1)
    ]
    return Findings("MT-Bench", results, sections, [note], prompts)


def _record(own: Sequence[PlayedQuestion], rival: str) -> Json | None:
    """Each question is one observation, however many samples it had."""
    if not (wins := [win for each in own if (win := each.wins.get(rival)) is not None]):
        return None
    first = own[0]
    low, high = (0.5, 0.5) if (first.method, first.model) == (PLAIN, rival) else mean_interval(wins)
    names = {"model": first.model, "method": first.method, "task": first.subset, "rounds": first.rounds}
    figures = {"rows": len(wins), "score": fmean(wins), "low": low, "high": high}
    return names | {"against": rival} | figures | {"entropy": _mean(each.entropy for each in own)}


def _shaped_pairs(played: Sequence[PlayedQuestion]) -> list[tuple[PlayedQuestion, PlayedQuestion]]:
    """Each base method beside its shaped form, on the same model and question."""
    found = {(each.model, each.method, each.question): each for each in played}
    return [
        (base, shaped)
        for base in played
        if (shaped := found.get((base.model, f"{base.method}-entropy", base.question)))
    ]


def _duels(pairs: Sequence[tuple[PlayedQuestion, PlayedQuestion]]) -> list[Duel]:
    duels = []
    for base, shaped in pairs:
        for rival, before in base.wins.items():
            after = shaped.wins.get(rival)
            if before is not None and after is not None:
                duels.append(Duel(base, rival, before, after))
    return duels


def _average_gains(duels: Sequence[Duel], rounds: int) -> Table:
    """The last row of tables 2 and 5."""
    columns = grouped(duels, lambda each: (each.base.subset, each.rival))
    return Table(
        ["Subset", "Against the plain answers of", "Average gain"],
        [[*names, _gain(own)] for names, own in columns.items()],
        title=f"Average gain from shaping after round {rounds}",
        note="Over models and base methods, in points of win rate, with 95% intervals over the questions.",
    )


def _tally(duels: Sequence[Duel], rounds: int) -> Table:
    """The count in section 3.2."""
    cells = grouped(duels, lambda each: (each.base.model, each.base.method, each.base.subset, each.rival))
    gains = [round(fmean(each.after - each.before for each in own), 9) for own in cells.values()]
    counts = [sum(gain > 0 for gain in gains), gains.count(0), sum(gain < 0 for gain in gains)]
    return Table(
        ["Cells", "Higher", "Tied", "Lower", "Average gain"],
        [[len(gains), *counts, _gain(duels)]],
        title=f"Shaping against none after round {rounds}",
        note="Each shaped cell of the win rates, against the same cell of its base method.",
    )


def _diagnostics(
    pairs: Sequence[tuple[PlayedQuestion, PlayedQuestion]], preferences: Preferences, rounds: int
) -> Table:
    """Table 3."""
    rows = []
    for (subset,), own in grouped(pairs, lambda pair: (pair[0].subset,)).items():
        before = fmean(base.entropy or 0.0 for base, _ in own)
        after = fmean(shaped.entropy or 0.0 for _, shaped in own)
        preferred = [preferences[model, subset] for model in dict.fromkeys(base.model for base, _ in own)]
        signs = "; ".join(f"{sign:+d} ({source})" if sign else f"0 ({source})" for sign, source in preferred)
        duels = _duels(own)
        gains = [_gain([each for each in duels if each.base.method == base]) for base in _BASES]
        rows.append([subset, signs, before, after, f"{after - before:+.2f}", *gains])
    columns = ["Subset", "Preference", "Entropy, base", "Entropy, shaped", "Change"]
    return Table(
        [*columns, *(f"Win rate change, {base.upper()}" for base in _BASES)],
        rows,
        ".2f",
        title=f"What shaping changes after round {rounds}",
        note="There is one preference for each model. Entropy is taken for each turn of each question.",
    )


def _gain(duels: Sequence[Duel]) -> str | None:
    if not duels:
        return None
    questions = grouped(duels, lambda each: (each.base.question,)).values()
    before = [fmean(each.before for each in own) for own in questions]
    after = [fmean(each.after for each in own) for own in questions]
    return spread(fmean(after) - fmean(before), paired_interval(before, after), "+.2f")


def _mean(values: Iterable[float | None]) -> float | None:
    return fmean(known) if (known := [value for value in values if value is not None]) else None
