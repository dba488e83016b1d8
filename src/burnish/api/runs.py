"""Past runs: the user's index of them, and what can be made from one."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from platformdirs import user_state_path
from pydantic import ValidationError

from burnish.core.errors import InputError
from burnish.core.results import FORMAT
from burnish.data.files import expand_user, read_bytes, write_text
from burnish.report import render_report
from burnish.report.export import render_export
from burnish.report.phrases import without_address
from burnish.run.result import Result
from burnish.run.storage.folder import JOURNAL, RESULT
from burnish.run.storage.snapshot import Snapshot

_NAME_LENGTH = 32


@dataclass(frozen=True)
class PastRun:
    folder: Path
    started: datetime
    result: Result | None
    state: str  # the verdict, "unfinished" or "unreadable"
    task: str
    models: list[str]


def register(folder: Path, began: Snapshot | None = None) -> None:
    """Note a run for `burnish runs`. Each has a file of its own, so that runs at once need no lock."""
    with suppress(OSError, RuntimeError):  # the second is for a user with no home folder
        _index().mkdir(parents=True, exist_ok=True)
        noted: dict[str, object] = {"folder": str(folder.resolve())}
        if began:
            noted |= {"task": task_name(began), "models": model_names(began.settings.get("model"))}
        _entry(folder).write_text(json.dumps(noted), encoding="ascii")


def task_name(began: Snapshot) -> str:
    """What a person would know a run by: the name of its data file, or else its prompt's first words."""
    origin = began.tables["data"].origin if "data" in began.tables else ""
    if "." in origin:
        return origin.rpartition(".")[0]
    settings = began.settings
    texts = [settings.get("system"), settings.get("prompt"), *settings.get("prompts", {}).values()]
    return _first_words(next(filter(None, texts), "")) or "burnish"


def model_names(setting: Any) -> list[str]:
    """The names in a role's stored setting, which is a name, a model's description, or a list of those."""
    models = setting if isinstance(setting, list) else [setting]
    names = [each.get("model") if isinstance(each, dict) else each for each in models]
    return [without_address(name) for name in names if name]


def forget(folder: Path) -> None:
    with suppress(OSError, RuntimeError):
        _entry(folder).unlink()


def past_runs() -> Iterator[PastRun]:
    """The registered runs whose folders are still there, newest first. Each is read when it is reached."""
    found = []
    for entry in _index().glob("*"):
        with suppress(OSError, ValueError):
            noted = _read_entry(entry)
            if noted["folder"] and Path(noted["folder"], JOURNAL).is_file():
                found.append((datetime.fromtimestamp(entry.stat().st_mtime).astimezone(), noted))
    for started, noted in sorted(found, key=lambda each: (each[0], each[1]["folder"]), reverse=True):
        folder, task = Path(noted["folder"]), noted.get("task", "")
        try:
            result = load(folder)
        except InputError:
            state = "unreadable" if (folder / RESULT).exists() else "unfinished"
            yield PastRun(folder, started, None, state, task, noted.get("models", []))
        else:
            task = task or _first_words(result.original_prompt)
            models = [without_address(each.model) for each in result.models or [result]]
            yield PastRun(folder, started, result, result.verdict, task, models)


def load(run_dir: str | os.PathLike[str]) -> Result:
    """The result of a finished run, from its folder."""
    folder = expand_user(run_dir)
    folder = folder.parent if folder.name == RESULT else folder
    path = folder / RESULT
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a name that is too long
        if os.path.isfile(folder / JOURNAL):  # noqa: PTH113
            raise InputError(f"The run in {folder} has not finished. Go on with `burnish resume`.")
        raise InputError(f"{folder} is not a run's folder: it has no {RESULT}. `burnish runs` lists them.")
    try:
        fields = json.loads(read_bytes(path))
        if isinstance(fields, dict) and isinstance(found := fields.get("format"), int) and found > FORMAT:
            raise InputError(
                f"{path} has format {found}, and this burnish reads format {FORMAT}. Upgrade burnish."
            )
        return Result.model_validate(fields).model_copy(update={"run_dir": str(folder)})
    except InputError:
        raise
    except ValidationError as invalid:
        error = invalid.errors()[0]
        cause = f"{'.'.join(map(str, error['loc'])) or 'the file'}: {error['msg']}"
    except ValueError, RecursionError:
        cause = "it is not JSON"
    raise InputError(f"{path} is damaged ({cause}). `burnish resume` writes it anew from the saved answers.")


def export(run: Result | str | os.PathLike[str], format: str = "text", *, candidate: bool = False) -> str:
    """A run's prompt as text, or for openai, anthropic, langchain or promptfoo.

    Args:
        run: A result, or a run's folder.
        format: The tool that will use it.
        candidate: Give the finalist in any case. Otherwise the original, unless the new one is safe to ship.
    """
    result = load(run) if isinstance(run, str | os.PathLike) else run
    return render_export(result, result.decoding, format, candidate=candidate)


def write_report(run_dir: str | os.PathLike[str]) -> Path:
    """Write a run's report.html anew from its result, and return its path."""
    result = load(run_dir)
    write_text(path := Path(result.run_dir) / "report.html", render_report(result))
    return path


def _read_entry(entry: Path) -> dict[str, Any]:
    text = os.fsdecode(entry.read_bytes())
    return dict(json.loads(text)) if text.startswith("{") else {"folder": text}  # 0.1.0 noted only the path


def _first_words(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _NAME_LENGTH else f"{text[:_NAME_LENGTH].rstrip()}…"


def _entry(folder: Path) -> Path:
    return _index() / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()


def _index() -> Path:
    return user_state_path("burnish") / "runs"
