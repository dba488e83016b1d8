"""Write the files that follow from the settings, commands and functions: python scripts/generate.py

With --check, write nothing, and fail if one is out of date. The tests do that.
"""

import json
import sys
import typing
from pathlib import Path
from types import NoneType, UnionType

from pydantic import BaseModel

from burnish.task.settings import AsFlag, Settings

ROOT = Path(__file__).resolve().parents[1]
KEYWORDS = '''\
"""The keywords of the public functions, for editors. `python scripts/generate.py` writes this file."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

FilePath = str | PathLike[str]
Function = Callable[..., Any]
Fields = Mapping[str, Any]


class Keywords(TypedDict, total=False):
    task: FilePath | None
    """A task file. The other keywords win over it."""
    trust: bool | None
    """Let a file from someone else run its code, and send keys where it says."""
{keywords}

class CompareKeywords(Keywords, total=False):
{prompt}

class RewriteKeywords(CompareKeywords, total=False):
{data}'''


def alternatives(annotation):
    """The members of a union, without their constraints, and without None."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return alternatives(arguments[0])
    if origin in (typing.Union, UnionType):
        return [each for argument in arguments for each in alternatives(argument)]
    return [] if annotation is NoneType else [annotation]


def accepted(annotation):
    """What a caller may pass for a setting of this type, as Python source."""
    names = []
    for each in alternatives(annotation):
        origin, arguments = typing.get_origin(each), typing.get_args(each)
        if origin is typing.Literal:
            names.append(f"Literal[{json.dumps(arguments)[1:-1]}]")
        elif origin is tuple:
            names += [accepted(arguments[0]), f"Sequence[{accepted(arguments[0])}]"]
        elif origin is list:
            names.append("Sequence[object]")
        elif origin is dict or (origin is None and each is not typing.Any and issubclass(each, BaseModel)):
            names.append("Fields")
        elif origin:
            names.append("Function")
        else:
            names.append({Path: "FilePath", typing.Any: "object"}.get(each, each.__name__))
    return " | ".join(names)


def keywords():
    lines = {
        name: f'    {name}: {accepted(field.annotation)} | None\n    """{field.description}"""\n'
        for name, field in Settings.model_fields.items()
    }
    # Most functions take these two as arguments of their own.
    prompt, data = lines.pop("prompt"), lines.pop("data")
    return KEYWORDS.format(keywords="".join(lines.values()), prompt=prompt, data=data)


def flag(name, field, placed):
    kinds = alternatives(field.annotation)
    kind, choices = "value", []
    if kinds == [bool]:
        kind = "switch" if field.default is False else "negatable"
    elif typing.get_origin(kinds[0]) in (tuple, dict):
        kind = "repeated"
    elif typing.get_origin(kinds[0]) is typing.Literal:
        choices = typing.get_args(kinds[0])
    return {"name": name, **placed._asdict(), "kind": kind, "choices": choices, "help": field.description}


def flags():
    lines = [
        json.dumps(flag(name, field, placed))
        for name, field in Settings.model_fields.items()
        for placed in field.metadata
        if isinstance(placed, AsFlag)
    ]
    return "[\n" + ",\n".join(lines) + "\n]\n"


def command_reference():
    from cli_reference import reference  # only now, since the commands read flags.json

    return reference()


def python_reference():
    from python_reference import reference  # only now, since the functions import keywords.py

    return reference()


FILES = {
    "src/burnish/api/keywords.py": keywords,
    "src/burnish/cli/flags.json": flags,
    "docs/cli.md": command_reference,
    "docs/python.md": python_reference,
}

if __name__ == "__main__":
    for name, make in FILES.items():
        if "--check" not in sys.argv:
            (ROOT / name).write_text(make(), encoding="utf-8")
        elif (ROOT / name).read_text(encoding="utf-8") != make():
            sys.exit(f"{name} is out of date. Run: python scripts/generate.py")
