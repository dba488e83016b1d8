"""What a tracker is told about a run. Each of a run's models is a run of its own there."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from burnish.api.runs import model_names, task_name
from burnish.core.events import Leader
from burnish.core.results import SAFE_TO_SHIP, Optimization
from burnish.report.phrases import folder_of, without_address
from burnish.run.storage.snapshot import Snapshot

# Other settings that are text could hold a key, as a command, an address or a variable can.
_PLAIN_SETTINGS = (
    *("goal", "edit", "template", "prefer", "reasoning", "estimator", "judge_form"),
    *("input", "target", "group", "requirements", "rubric", "criterion", "rule", "skip_guard"),
)
_FILES = ("prompt.txt", "candidate.txt", "prompt.json", "report.html")
_ROLES = ("optimizer", "judge", "test_judge", "baseline_model", "encoder")


class Entry(TypedDict, total=False):
    """Something to log. To log it again changes nothing."""

    key: str  # the same for all entries of one model's run, after a resume too
    task: str
    model: str
    params: dict[str, str]
    tags: dict[str, str]
    metrics: dict[str, float]
    step: int  # of the metrics
    texts: dict[str, str]  # by the name of the file to make
    files: list[str]
    prompts: dict[str, str]  # to register, by name
    status: str


class Entries:
    def __init__(self, began: Snapshot) -> None:
        self._began = began
        self._models: set[str] = set()

    def of_round(self, leader: Leader) -> Entry:
        return self._about(leader.model) | {
            "metrics": {"search_score": leader.score},
            "step": leader.round,
            "texts": {f"rounds/{leader.round}.txt": leader.prompt},
        }

    def of_stop(self) -> list[Entry]:
        return [self._about(model) | {"status": "KILLED"} for model in sorted(self._models)]

    def of_result(self, result: Optimization) -> Iterator[Entry]:
        """With its rounds, since a finished run that is sent later announces none."""
        for part in result.parts:
            for ended in part.details.rounds:
                best = part.details.candidates[ended.best]
                yield self.of_round(
                    Leader(part.model, ended.number, best.prompt, ended.score or 0, best.rows)
                )
            folder = Path(result.run_dir, folder_of(part, result))
            yield self._about(part.model) | {
                "params": {"metric": part.metric, "method": part.method},
                "tags": {"verdict": part.verdict, "budget": str(part.budget), "burnish": part.version},
                "metrics": _figures(part),
                "step": part.test.look,
                "texts": {"original.txt": part.original_prompt},
                "files": [str(folder / name) for name in _FILES],
                "prompts": _to_register(part, several=bool(result.models)),
                "status": "FINISHED",
            }

    def _about(self, model: str) -> Entry:
        self._models.add(model)
        name = without_address(model)
        # The run's id is a secret of its folder.
        key = hashlib.sha256(f"{self._began.id} {model}".encode()).hexdigest()[:32]
        params = _params(self._began) | {"model": name}
        return {"key": key, "task": task_name(self._began), "model": name, "params": params}


def _params(began: Snapshot) -> dict[str, str]:
    params = {}
    for name, value in began.settings.items():
        if name in _ROLES:
            value = model_names(value)
        elif not (name in _PLAIN_SETTINGS or isinstance(value, int | float)):
            continue
        params[name] = ", ".join(value) if isinstance(value, list) else str(value)
    return params


def _figures(result: Optimization) -> dict[str, float]:
    test, usage = result.test, result.details.model_usage or result.usage
    low, high = test.interval or (None, None)
    figures = {
        "test_original": test.original,
        "test_optimized": test.optimized,
        "test_gain": test.gain,
        "test_gain_low": low,
        "test_gain_high": high,
        "test_rows": test.rows,
        "calls": usage.calls,
        "tokens": usage.tokens,
        "usd": usage.usd,
    }
    return {name: value for name, value in figures.items() if value is not None}


def _to_register(result: Optimization, *, several: bool) -> dict[str, str]:
    if result.verdict not in SAFE_TO_SHIP:
        return {}
    prefix = f"{without_address(result.model)}." if several else ""
    return {prefix + name: text for name, text in (result.prompts or {"prompt": result.prompt}).items()}
