"""The entropy paper's tables 2, 3 and 5, and its figure 2, from each question's games."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from burnish.bench.cell import Json
from burnish.bench.findings import Findings, spread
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
    preferences: list[int]


def dialogue_findings(played: Sequence[PlayedQuestion], models: Sequence[str], note: str) -> Findings:
    systems: dict[tuple[str, int, str, str], list[PlayedQuestion]] = {}
    for each in played:
        systems.setdefault((each.subset, each.rounds, each.method, each.model), []).append(each)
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
            )
        )
    prompts = [
        {"question": each.question, "model": each.model, "method": each.method, "rounds": each.rounds}
        | {"turn": number, "prompt": turn}
        for each in played
        for number, turn in enumerate(each.turns, 1)
    ]
    return Findings("MT-Bench", results, [*sections, *_shaping(played)], [note], prompts)


def _record(own: Sequence[PlayedQuestion], rival: str) -> Json | None:
    """Each question is one observation, however many samples it had."""
    if not (wins := [win for each in own if (win := each.wins.get(rival)) is not None]):
        return None
    first = own[0]
    low, high = (0.5, 0.5) if (first.method, first.model) == (PLAIN, rival) else mean_interval(wins)
    names = {"model": first.model, "method": first.method, "task": first.subset, "rounds": first.rounds}
    figures = {"rows": len(wins), "score": fmean(wins), "low": low, "high": high}
    return names | {"against": rival} | figures | {"entropy": _mean(each.entropy for each in own)}


def _shaping(played: Sequence[PlayedQuestion]) -> Iterator[Table]:
    """Each shaped method beside its base, on the same model and question."""
    found = {each[:5]: each for each in played}
    pairs: dict[tuple[int, str], list[tuple[PlayedQuestion, PlayedQuestion]]] = {}
    for base in played:
        if shaped := found.get((base.model, f"{base.method}-entropy", *base[2:5])):
            pairs.setdefault((base.rounds, base.subset), []).append((base, shaped))
    rows = []
    for (rounds, subset), own in sorted(pairs.items(), key=lambda item: item[0][0]):
        before, after = (fmean(pair[side].entropy or 0.0 for pair in own) for side in (0, 1))
        preference = fmean(each for _, shaped in own for each in shaped.preferences)
        gains = [_gain([pair for pair in own if pair[0].method == base]) for base in _BASES]
        rows.append([rounds, subset, f"{preference:+.2f}", before, after, f"{after - before:+.2f}", *gains])
    if rows:
        columns = ["Rounds", "Subset", "Preference", "Entropy, base", "Entropy, shaped", "Change"]
        yield Table(
            [*columns, *(f"Win rate change, {base.upper()}" for base in _BASES)],
            rows,
            ".2f",
            title="What shaping changes",
            note="The preference is the mean of each turn's +1, 0 or -1. Win rates are in points, with 95% "
            "intervals over the questions.",
        )


def _gain(pairs: Sequence[tuple[PlayedQuestion, PlayedQuestion]]) -> str | None:
    questions: dict[str, list[tuple[float, float]]] = {}
    for base, shaped in pairs:
        for rival, old in base.wins.items():
            if old is not None and (new := shaped.wins.get(rival)) is not None:
                questions.setdefault(base.question, []).append((old, new))
    if not questions:
        return None
    before, after = ([fmean(game[side] for game in games) for games in questions.values()] for side in (0, 1))
    return spread(fmean(after) - fmean(before), paired_interval(before, after), "+.1f")


def _mean(values: Iterable[float | None]) -> float | None:
    return fmean(known) if (known := [value for value in values if value is not None]) else None
