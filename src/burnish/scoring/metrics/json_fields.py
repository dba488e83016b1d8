"""The metric that compares two JSON values, field by field."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.answers.extract import fold, read_json
from burnish.scoring.metrics.metric import Metric, quoted, target_of, unusable
from burnish.scoring.metrics.targets import parsed
from burnish.task.settings import Settings

_FAULTS_TOLD = 8
_MOST_CATEGORIES = 20


class JsonFields(Metric[dict[str, Any] | list[Any]]):
    name = "json"
    rule = "Its JSON scores by the share of fields that match. Missing and extra ones cost."
    scores_keys = True

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        self._visible = visible
        self._categories = _categories(map(self.expect, visible))

    def expect(self, row: Row) -> dict[str, Any] | list[Any]:
        target = parsed(target_of(row))
        if not isinstance(target, dict | list):
            raise unusable(row, "is not a JSON object or list", 'Write it like {"name": "Ada"}')
        return target

    def grade(self, expected: dict[str, Any] | list[Any], output: str) -> Score:
        found = read_json(output, type(expected))
        if not found:
            example = quoted(json.dumps(expected, ensure_ascii=False))
            return Score(
                0.0, None, f"The output holds no valid JSON like {example}.", self._criteria(expected, None)
            )
        value, text = found
        fields = list(compare_fields(expected, value))
        faults = [fault for fault in fields if fault]
        feedback = f"{'; '.join(faults[:_FAULTS_TOLD])}." if faults else "Right."
        return Score(1 - len(faults) / len(fields), text, feedback, self._criteria(expected, value))

    def _criteria(self, expected: object, given: object) -> tuple[tuple[str, float], ...]:
        """Whether each field is right. One with a few set values also counts under its right value."""
        criteria = []
        for key, wanted in expected.items() if isinstance(expected, dict) else ():
            right = isinstance(given, dict) and key in given and not any(compare_fields(wanted, given[key]))
            criteria.append((f"field {key}", float(right)))
            if key in self._categories:
                criteria.append((f"field {key} = {json.dumps(wanted, ensure_ascii=False)}", float(right)))
        return tuple(criteria)

    def instruction(self) -> str:
        targets = [target for target in map(self.expect, self._visible) if isinstance(target, dict)]
        keys = dict.fromkeys(key for target in targets for key in target)
        return f"Reply with only a JSON object for the following, with the keys: {', '.join(keys)}."


def _categories(targets: Iterable[object]) -> set[str]:
    """The fields that take a few values, each many times, as a label does."""
    values = defaultdict(list)
    for target in targets:
        for key, value in target.items() if isinstance(target, dict) else ():
            values[key].append(json.dumps(value))
    return {key for key, seen in values.items() if 1 < len(set(seen)) <= min(_MOST_CATEGORIES, len(seen) / 5)}


def compare_fields(wanted: object, got: object, path: str = "") -> Iterator[str | None]:
    """For each field of either value, None if it matches and otherwise what is wrong."""
    expected, given = _fields(wanted, path), _fields(got, path)
    if expected:
        given = given if type(got) is type(wanted) else {}
        for name, value in expected.items():
            if name in given:
                yield from compare_fields(value, given[name], name)
            else:  # as many faults as it has fields, so that leaving it out never pays
                yield from (f"{name} is missing" for _ in compare_fields(value, value))
        yield from (f"{name[:60]} should not be there" for name in given if name not in expected)
        return
    if isinstance(wanted, str) and isinstance(got, str):
        same = fold(wanted) == fold(got)
    else:
        same = wanted == got and isinstance(wanted, bool) == isinstance(got, bool)
    yield None if same else f"{path or 'The value'} should be {json.dumps(wanted, ensure_ascii=False)[:80]}"


def _fields(value: object, path: str) -> dict[str, object]:
    if isinstance(value, dict):
        return {f"{path}.{key}" if path else key: item for key, item in value.items()}
    return {f"{path}[{index}]": item for index, item in enumerate(value)} if isinstance(value, list) else {}
