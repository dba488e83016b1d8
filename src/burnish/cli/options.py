"""The commands' flags. The settings' own come from flags.json, so that --help need not import pydantic."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from burnish.cli.usage import Choice, Flag
from burnish.core.errors import InputError
from burnish.methods import METHODS
from burnish.scoring.metrics import JUDGE, METRICS

FILE = click.Path(readable=False)
_SETTINGS = json.loads(Path(__file__).with_name("flags.json").read_bytes())
_NAMES = {"metric": [*METRICS, JUDGE], "method": [*METHODS]}
_NOT_TASKS = {
    **dict.fromkeys((".csv", ".tsv", ".jsonl", ".xlsx", ".xls", ".ods", ".parquet"), "--data"),
    **dict.fromkeys((".txt", ".md"), "--prompt-file"),
}


def settings(*wanted: str, without: Sequence[str] = ()) -> list[click.Parameter]:
    """The flags of these settings. A section's title stands for all in that section."""
    chosen = [each for each in _SETTINGS if each["name"] in wanted or each["section"] in wanted]
    return [_flag_for(**each) for each in chosen if each["name"] not in without]


def _flag_for(name: str, section: str, help: str, metavar: str, kind: str, choices: list[str]) -> Flag:
    spelling = f"--{name.replace('_', '-')}"
    if kind in ("switch", "negatable"):
        opposite = f"/--no-{spelling[2:]}" if kind == "negatable" else ""
        return Flag([spelling + opposite], section=section, help=help, is_flag=True, default=None)
    if choices:
        return Flag([spelling], section=section, help=help, type=Choice(choices))
    reading: dict[str, Any] = {
        "type": _text,
        "multiple": kind == "repeated",
        "callback": _READERS.get(metavar),
    }
    if metavar in ("FILE", "RUN_DIR"):
        reading["type"] = FILE
    elif metavar == "MODEL" or name in _NAMES:  # these may hold a path, which need not be UTF-8
        reading["type"] = str
    if name in _NAMES:
        help += f" Names: {', '.join(_NAMES[name])}."
        reading["shell_complete"] = lambda _, __, typed: [
            each for each in _NAMES[name] if each.startswith(typed)
        ]
    return Flag([spelling], section=section, help=help, metavar=metavar, **reading)


def _text(value: str) -> str:
    """Under an ASCII locale, Python hands over a terminal's UTF-8 as bytes in disguise."""
    if any("\udc80" <= char <= "\udcff" for char in value):
        try:
            return os.fsencode(value).decode()
        except UnicodeError:
            raise click.BadParameter("it is not UTF-8. Put the text in a task file.") from None
    return value


def _task(_: object, __: object, path: str | None) -> str | None:
    if path and (flag := _NOT_TASKS.get(Path(path).suffix.lower())):
        raise click.UsageError(f"{path} is not a task file. Did you mean {flag} {path}?")
    return path


def _variables(_: object, __: object, pairs: Sequence[str]) -> dict[str, str] | None:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"write it as NAME=VALUE, not {malformed[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs) or None


def _price(_: object, __: object, text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    if text.count(",") not in (1, 2):
        raise click.BadParameter("write it as INPUT,OUTPUT or INPUT,OUTPUT,CACHED, such as 0.15,0.60.")
    return dict(zip(("input", "output", "cached_input"), text.split(","), strict=False))


def _share(_: object, __: object, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        share = round(float(text[:-1]) / 100, 12) if text.endswith("%") else float(text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise click.BadParameter(f"write a score from 0 to 1, such as 0.85 or 85%, not {text!r}.")
    return share


_READERS: dict[str, Callable[..., object]] = {"NAME=VALUE": _variables, "IN,OUT": _price}

# What is not a setting.
_RUN, _CI = "Budget and run", "In CI"
TASK_FILE = click.Argument(["task"], required=False, type=FILE, metavar="[TASK.yaml]", callback=_task)
TURN = Flag(
    ["--turn", "turns"],
    section="Prompt",
    metavar="TEXT",
    type=_text,
    multiple=True,
    help="A user turn. Give each, in order.",
)
TRUST = Flag(
    ["--trust"],
    section=_RUN,
    is_flag=True,
    default=None,
    help="Let the file run its metric's code, and send keys where it says.",
)
JSON = Flag(["--json", "as_json"], section=_RUN, is_flag=True, help="Print one JSON object.")
DRY_RUN = Flag(["--dry-run"], section=_RUN, is_flag=True, help="Estimate the cost, and call no model.")
FAIL_UNDER = Flag(
    ["--fail-under"],
    section=_CI,
    metavar="SCORE",
    callback=_share,
    help="Exit with 1 if the score is lower, such as 0.85.",
)
FAIL_IF_WORSE = Flag(
    ["--fail-if-worse"],
    section=_CI,
    is_flag=True,
    help="Exit with 1 if B is worse than A beyond chance, or fails a guard.",
)
SUMMARY = Flag(
    ["--summary"], section=_CI, metavar="FILE", type=FILE, help="Add a Markdown summary to this file."
)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user typed."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


@contextmanager
def naming_flags(flags: dict[str, Any]) -> Iterator[None]:
    """Where a setting at fault was typed as a flag, the error names the flag."""
    try:
        yield
    except InputError as error:
        name, should, rest = str(error).partition(" should ")
        if should and name in given(flags):
            raise InputError(f"--{name.replace('_', '-')} should {rest}") from None
        raise
