"""Which argument of a user's function gets what."""

import functools
import inspect
from collections.abc import Callable, Sequence
from inspect import Parameter

from burnish.core.errors import InputError
from burnish.core.rows import Row
from burnish.scoring.metrics.custom.loading import UserFunction

_NAMES = {
    "output": "output prediction pred predicted y_pred actual response completion reply",
    "target": "target expected reference gold label truth ground_truth y_true expected_output",
    "input": "input question",
    "row": "row example item",
}
_MEANINGS = {name: meaning for meaning, names in _NAMES.items() for name in names.split()}


def binder(function: UserFunction, kind: str = "metric") -> Callable[[Row, str], Callable[[], object]]:
    """Works out the arguments once. What it gives back makes the call for one row and output."""
    try:
        every = inspect.signature(function).parameters.values()
    except ValueError:  # some functions written in C
        return lambda row, output: functools.partial(function, output, row.target)
    parameters = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    if not parameters:
        raise InputError(f"The {kind} names no arguments. Define it like: def check(output, target).")
    meanings = _meanings(parameters, kind)
    by_position = [each for each in parameters if each.kind != each.KEYWORD_ONLY]

    def bind(row: Row, output: str) -> Callable[[], object]:
        values = {"output": output, "target": row.target, "input": row.input, "row": dict(row.fields)}
        keywords = {name: values[meaning] for name, meaning in meanings.items()}
        positional = [keywords.pop(each.name, each.default) for each in by_position]
        return functools.partial(function, *positional, **keywords)

    return bind


def _meanings(parameters: Sequence[Parameter], kind: str) -> dict[str, str]:
    """A known name says what it takes. An unknown one goes by its place: the output, then the target."""
    names = [parameter.name for parameter in parameters]
    meanings = {name: _MEANINGS[name] for name in names if name in _MEANINGS}
    if "answer" in names:  # data sets call the target so, and metrics the output
        output_is_named = "output" in meanings.values()
        follows_unknown = names[0] != "answer" and names[0] not in meanings
        meanings["answer"] = "target" if output_is_named or follows_unknown else "output"

    by_place = dict(zip(names, ("output", "target"), strict=False))
    unknown = [name for name in names if name not in meanings]
    if len(unknown) == 1 and "output" not in meanings.values():
        by_place[unknown[0]] = "output"  # nothing else could take it, as in (expected, got)
    for parameter in parameters:
        name, usual = parameter.name, by_place.get(parameter.name)
        if name in meanings:
            continue
        required = parameter.default is parameter.empty
        # An argument such as `threshold=0.5` keeps its default.
        if usual and usual not in meanings.values() and (required or parameter.default is None):
            meanings[name] = usual
        elif required:
            raise _unclear(name, kind)
    if "output" not in meanings.values():
        raise InputError(f"No argument of the {kind} takes the model's output. Name one `output`.")
    return meanings


def _unclear(name: str, kind: str) -> InputError:
    return InputError(
        f"It is unclear what the {kind}'s argument {name!r} should get. "
        "Name it output, target, input or row, or give it a default."
    )
