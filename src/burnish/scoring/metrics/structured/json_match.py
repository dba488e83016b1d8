"""Compares two JSON values, field by field."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from burnish.data.limits import MAX_NESTING
from burnish.scoring.answers.extract import fold, name_words

ANY_OF = "$any"  # in a target, {"$any": [...]} lists the values that are accepted
_MOST_PAIRS = 2500  # of items that are compared in search of the best fit; the rest go by their order

Verdicts = list[str | None]  # for each field, None if it matches and otherwise what is wrong


def compare_fields(wanted: object, got: object, path: str = "") -> Verdicts:
    """The verdict on each field of either value.

    Args:
        wanted: The target.
        got: The reply's value.
        path: Where both are in the whole, for the verdicts.
    """
    if (accepted := accepted_values(wanted)) is not None:
        return min((compare_fields(each, got, path) for each in accepted), key=_share_wrong)
    if isinstance(wanted, dict) and wanted:
        return list(_compare_objects(wanted, got if isinstance(got, dict) else {}, path))
    if isinstance(wanted, list) and wanted:
        return list(_compare_lists(wanted, got if isinstance(got, list) else [], path))
    if _canonical(wanted) == _canonical(got):
        return [None]
    return [f"{path or 'The value'} should be {brief(wanted)}"]


def lists_accepted_values(targets: Collection[object]) -> bool:
    """Whether these are function calls in which each argument lists its accepted values, as BFCL's are."""
    calls = [_arguments(target) for target in targets]
    if not all(calls):
        return False
    values = [value for each in calls for arguments in each for value in arguments.values()]
    if not values or not all(isinstance(value, list) for value in values):
        return False
    return any("" in value for value in values) or all(isinstance(target, list) for target in targets)


def with_alternatives(target: Any, keys: Collection[str] | None) -> Any:
    """The target, with the lists under these keys marked as lists of accepted values. None means all keys."""
    if isinstance(target, list):
        return [with_alternatives(item, keys) for item in target]
    if not isinstance(target, dict) or ANY_OF in target:
        return target
    marked = {}
    for key, value in target.items():
        marked[key] = with_alternatives(value, keys)
        if value and isinstance(value, list) and (keys is None or name_words(key) in keys):
            marked[key] = {ANY_OF: marked[key]}
    return marked


def an_example(target: Any) -> Any:
    """A value that would be right."""
    if accepted := accepted_values(target):
        return an_example(next((each for each in accepted if each != ""), ""))
    if isinstance(target, dict):
        return {key: an_example(value) for key, value in target.items()}
    return [an_example(item) for item in target] if isinstance(target, list) else target


def may_be_absent(wanted: object) -> bool:
    return "" in (accepted_values(wanted) or ())


def _arguments(target: object) -> list[dict[str, Any]]:
    """Those of each call in `[{name: {...}}, ...]` or `{name: {...}}`; or the target, if it is one object."""
    calls: list[Any] = target if isinstance(target, list) else [target]
    if not all(isinstance(call, dict) for call in calls):
        return []
    inner = [value for call in calls for value in call.values()]
    if len(inner) == len(calls) and all(isinstance(value, dict) for value in inner):
        return inner
    return [target] if isinstance(target, dict) else []


def accepted_values(wanted: object) -> list[object] | None:
    accepted = wanted.get(ANY_OF) if isinstance(wanted, dict) else None
    return accepted if accepted and isinstance(accepted, list) else None


def _compare_objects(wanted: dict[str, Any], got: dict[str, Any], path: str) -> Iterator[str | None]:
    prefix = f"{path}." if path else ""
    for key, value in wanted.items():
        if key in got:
            yield from compare_fields(value, got[key], prefix + key)
        elif may_be_absent(value):
            yield None
        else:
            yield from _missing(value, f"{prefix}{key} is missing")
    for key in got:
        if key not in wanted:
            yield f"{(prefix + key)[:60]} should not be there"


def _compare_lists(wanted: list[Any], got: list[Any], path: str) -> Iterator[str | None]:
    partners = _best_fit(wanted, got)
    for index, item in enumerate(wanted):
        if index in partners:
            yield from compare_fields(item, got[partners[index]], f"{path}[{partners[index]}]")
        else:
            yield from _missing(item, f"{path or 'The list'} lacks {brief(an_example(item))}")
    for index in sorted(set(range(len(got))) - set(partners.values())):
        yield f"{path}[{index}] should not be there"


def _best_fit(wanted: list[Any], got: list[Any]) -> dict[int, int]:
    """For each wanted item that has one, the place of its partner, so that most fields match in all."""
    places = defaultdict(list)
    for place in reversed(range(len(got))):
        places[_canonical(got[place])].append(place)
    partners = {}
    for index, item in enumerate(wanted):
        if equals := places[_canonical(item)]:
            partners[index] = equals.pop()

    left = [index for index in range(len(wanted)) if index not in partners]
    free = sorted(set(range(len(got))) - set(partners.values()))
    if not 1 < len(left) * len(free) <= _MOST_PAIRS:
        return partners | dict(zip(left, free, strict=False))
    from scipy.optimize import linear_sum_assignment

    fits = [[_fit(wanted[index], got[place]) for place in free] for index in left]
    rows, columns = linear_sum_assignment(fits, maximize=True)
    return partners | {left[row]: free[column] for row, column in zip(rows, columns, strict=True)}


def _fit(wanted: object, got: object) -> float:
    """The count of fields that match. Of two partners that match as many, the one with fewer faults wins."""
    verdicts = compare_fields(wanted, got)
    return verdicts.count(None) - _share_wrong(verdicts) / 2


def _missing(value: object, fault: str) -> Verdicts:
    """As many faults as the value has fields, so that leaving it out never pays."""
    example = an_example(value)
    return [fault] * len(compare_fields(example, example))


def _share_wrong(verdicts: Verdicts) -> float:
    return 1 - verdicts.count(None) / len(verdicts)


def _canonical(value: object, depth: int = 0) -> object:
    """A key under which equal values are one: `1` and `1.0`, `"Ada"` and `"ada"`, but not `1` and `true`."""
    if depth > MAX_NESTING:
        return object()
    if isinstance(value, dict):
        return frozenset((key, _canonical(item, depth + 1)) for key, item in value.items())
    if isinstance(value, list):
        return ("list", *(_canonical(item, depth + 1) for item in value))
    if isinstance(value, bool):
        return ("flag", value)
    return fold(value) if isinstance(value, str) else value


def brief(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:80]
