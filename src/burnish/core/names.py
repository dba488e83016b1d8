"""What to call a user's function in a result."""

import functools
from collections.abc import Callable


def function_name(function: Callable[..., object]) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)
