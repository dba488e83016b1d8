"""The metric that compares two JSON values, field by field."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.data.limits import MAX_NESTING
from burnish.scoring.answers.extract import read_json
from burnish.scoring.metrics.metric import Metric, quoted, target_of, unusable
from burnish.scoring.metrics.structured.json_match import (
    ANY_OF,
    an_example,
    compare_fields,
    lists_accepted_values,
    may_be_absent,
    with_alternatives,
)
from burnish.scoring.metrics.targets import parsed
from burnish.task.settings import Settings

_FAULTS_TOLD = 8
_MOST_CATEGORIES = 20


class JsonFields(Metric[dict[str, Any] | list[Any]]):
    name = "json"
    rule = "Its JSON scores by the share of fields that match. Missing and extra ones cost."
    scores_keys = True

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        super().__init__(rows, visible, settings)
        self._visible = visible
        # A list stands for accepted values under all keys, or under those that are to hold one value.
        under_all = lists_accepted_values([parsed(row.target or "") for row in rows])
        self._listing_keys = None if under_all else self.form.single_valued
        self._categories = _categories(map(self.expect, visible))

    def expect(self, row: Row) -> dict[str, Any] | list[Any]:
        target = parsed(target_of(row))
        if not isinstance(target, dict | list):
            raise unusable(row, "is not a JSON object or list", 'Write it like {"name": "Ada"}')
        if _depth(target) > MAX_NESTING:
            raise unusable(row, "is nested too deeply", "Flatten it")
        return cast(dict[str, Any] | list[Any], with_alternatives(target, self._listing_keys))

    def grade(self, expected: dict[str, Any] | list[Any], output: str) -> Score:
        found = read_json(output, type(an_example(expected)))
        if not found:
            example = quoted(json.dumps(an_example(expected), ensure_ascii=False))
            return Score(
                0.0, None, f"The output holds no valid JSON like {example}.", self._criteria(expected, None)
            )
        value, text = found
        fields = compare_fields(expected, value)
        faults = [fault for fault in fields if fault]
        told = list(dict.fromkeys(faults))[:_FAULTS_TOLD]
        feedback = f"{'; '.join(told)}." if faults else "Right."
        return Score(1 - len(faults) / len(fields), text, feedback, self._criteria(expected, value))

    def _criteria(self, expected: object, given: object) -> tuple[tuple[str, float], ...]:
        """Whether each field is right. One with a few set values also counts under its right value."""
        criteria = []
        if not isinstance(expected, dict) or ANY_OF in expected:
            return ()
        for key, wanted in expected.items():
            if not isinstance(given, dict):
                right = False
            elif key in given:
                right = not any(compare_fields(wanted, given[key]))
            else:
                right = may_be_absent(wanted)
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


def _depth(value: object) -> int:
    depth = 0
    level = [value]
    while level := [item for each in level for item in _members(each)]:
        depth += 1
    return depth


def _members(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()
