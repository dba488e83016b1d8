"""Whether a user's metric is still the one that a run began with."""

import contextlib
import functools
import hashlib
import inspect
from pathlib import Path
from types import CodeType

from burnish.scoring.metrics.custom.loading import MODULE_PREFIX, UserFunction


def code_fingerprint(function: UserFunction) -> str:
    """A hash that changes with the function's code, or any part of its file if it was loaded from one."""
    if isinstance(function, functools.partial):
        bound = _describe((function.args, tuple(sorted(function.keywords.items()))))
        return _digest(f"{code_fingerprint(function.func)}{bound}".encode())
    function = inspect.unwrap(function)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    source = b""
    if code and str(function.__module__).startswith(MODULE_PREFIX):
        with contextlib.suppress(OSError):
            source = Path(code.co_filename).read_bytes()
    elif code:  # a script's other lines may change, but not the functions and numbers that the metric names
        named = [getattr(function, "__globals__", {}).get(name) for name in code.co_names]
        source = _describe(_constants(named)).encode()
    name = getattr(function, "__qualname__", type(function).__qualname__)
    return _digest(f"{name}{_describe(code)}".encode() + source)


def values_fingerprint(function: UserFunction) -> str:
    """The same for what it carries beside its code: default arguments, its closure, and its attributes."""
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    values = list(getattr(function, "__defaults__", None) or ())
    values += (getattr(function, "__kwdefaults__", None) or {}).values()
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # a name that is not bound yet
            values.append(cell.cell_contents)
    owner = getattr(function, "__self__", function)
    values += getattr(owner, "__dict__", {}).values()
    return _digest(_describe(_constants(values)).encode())


def _constants(values: list[object]) -> list[object]:
    """Lists and sets are left out, because a metric often logs to one."""
    return [getattr(value, "__code__", value) for value in values if not isinstance(value, list | set)]


def _describe(value: object) -> str:
    """A description that is the same in every process: no addresses, and no order of hashing."""
    if isinstance(value, CodeType):
        return _describe((value.co_code, value.co_names, value.co_varnames, value.co_consts))
    if isinstance(value, tuple | list):
        return str([_describe(item) for item in value])
    if isinstance(value, set | frozenset):
        return str(sorted(map(_describe, value)))
    return repr(value) if isinstance(value, str | bytes | int | float) else type(value).__name__


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
