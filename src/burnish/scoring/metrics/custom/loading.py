"""A user's function from a file."""

import hashlib
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from burnish.core.errors import InputError, did_you_mean
from burnish.data.files import expand_user

UserFunction = Callable[..., object]
MODULE_PREFIX = "burnish_metric_"


def names_a_function(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def load_function(spec: str, kind: str) -> UserFunction:
    """The function that `FILE.py:FUNCTION` names. The file can import others beside it.

    `kind` is what errors call it, such as "metric".
    """
    file, _, name = spec.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"The {kind} {spec!r} names no function. Write it as FILE.py:FUNCTION.")
    path = expand_user(file).resolve()
    if not path.is_file():
        raise InputError(f"The {kind}'s file {file} does not exist. Check the path.")
    module = ModuleType(MODULE_PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:16])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    try:  # not imported, because cached bytecode can miss an edit made within the same second
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} failed to load: {describe_error(error)}. Fix it and run again.") from error
    functions: dict[str, UserFunction] = {
        key: value for key, value in vars(module).items() if callable(value)
    }
    if name not in functions:
        hint = did_you_mean(name, functions) if functions else "Define it there."
        raise InputError(f"{file} has no function {name!r}. {hint}")
    return functions[name]


def describe_error(error: BaseException) -> str:
    """In one line, with the place in the user's code."""
    described = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    for frame in traceback.extract_tb(error.__traceback__):
        if Path(frame.filename).parent != Path(__file__).parent:
            return f"{described} ({Path(frame.filename).name}, line {frame.lineno})"
    return described
