"""What a task's right answers are, and which metric they call for."""

import json
import re
from collections.abc import Sequence

from burnish.core.rows import Row
from burnish.scoring.answers.choices import read_options, target_letters
from burnish.scoring.answers.extract import fold, words
from burnish.scoring.answers.quantities import target_number


def labels_of(rows: Sequence[Row]) -> tuple[str, ...]:
    """The distinct targets, sorted. Of those that differ only in case or spacing, the first is kept."""
    labels: dict[str, str] = {}
    for target in distinct_targets(rows):
        labels.setdefault(fold(target), target)
    return tuple(sorted(labels.values()))


def infer_metric(rows: Sequence[Row]) -> str | None:
    """The metric that the targets plainly call for, if there is one."""
    targets = labels_of(rows)
    if not targets:
        return None
    answered = sum(bool(row.target and row.target.strip()) for row in rows)
    letters = [target_letters(target) or "" for target in targets]
    if all(letters):
        # Letters such as Y and N, or S, M and L, are labels unless the questions list them as options.
        used = set("".join(letters)) - {","}
        listed = used <= set(read_options(rows[0].input))
        if listed or (max(used) <= "J" and "," not in min(letters, key=len) and used != {"F"}):
            return "choice"
    if all(isinstance(parsed(target), dict) for target in targets):
        return "json"
    repeated = answered >= 2 * len(targets) or (answered > len(targets) and len(targets) <= 3)
    if all(target_number(target, units=False) for target in targets):
        # Ratings and class numbers are labels. Results of sums are not, though they repeat too.
        scale = all(re.fullmatch(r"-1|\d|10", target) for target in targets)
        return "label" if scale and answered >= 4 * len(targets) else "number"
    answers = [answer for target in targets for answer in alternatives(target)]
    longest = max(len(words(answer)) for answer in answers)
    if answers == list(targets) and repeated and len(targets) <= 200 and longest <= 8:
        return "label"
    return "exact" if longest <= 5 and not any("\n" in answer for answer in answers) else None


def distinct_targets(rows: Sequence[Row]) -> list[str]:
    return [target for target in dict.fromkeys((row.target or "").strip() for row in rows) if fold(target)]


def alternatives(target: str) -> list[str]:
    """A JSON list of strings means any one of them."""
    value = parsed(target) if target.startswith("[") else None
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return [item for item in value if fold(item)] or [target]
    return [target]


def parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None
