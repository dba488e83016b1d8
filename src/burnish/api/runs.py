"""Past runs: the user's index of them, and what can be made from one."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from platformdirs import user_state_path
from pydantic import ValidationError

from burnish.core.errors import InputError
from burnish.core.results import FORMAT
from burnish.data.files import expand_user, read_bytes, write_text
from burnish.report import render_report
from burnish.report.export import render_export
from burnish.run.result import Result
from burnish.run.storage.folder import JOURNAL, RESULT


@dataclass(frozen=True)
class PastRun:
    folder: Path
    started: datetime
    result: Result | None
    state: str  # the verdict, "unfinished" or "unreadable"


def register(folder: Path) -> None:
    """Note a run for `burnish runs`. Each has a file of its own, so that runs at once need no lock."""
    with suppress(OSError, RuntimeError):  # the second is for a user with no home folder
        _index().mkdir(parents=True, exist_ok=True)
        _entry(folder).write_bytes(os.fsencode(folder.resolve()))


def forget(folder: Path) -> None:
    with suppress(OSError, RuntimeError):
        _entry(folder).unlink()


def past_runs() -> Iterator[PastRun]:
    """The registered runs whose folders are still there, newest first. Each is read when it is reached."""
    found = []
    for entry in _index().glob("*"):
        with suppress(OSError):
            path = os.fsdecode(entry.read_bytes())
            if path and Path(path, JOURNAL).is_file():
                started = datetime.fromtimestamp(entry.stat().st_mtime).astimezone()
                found.append((started, Path(path)))
    for started, folder in sorted(found, reverse=True):
        try:
            result = load(folder)
        except InputError:
            yield PastRun(folder, started, None, "unreadable" if (folder / RESULT).exists() else "unfinished")
        else:
            yield PastRun(folder, started, result, result.verdict)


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
        candidate: Give the finalist in any case. Otherwise it is the original unless the verdict is `better`.
    """
    result = load(run) if isinstance(run, str | os.PathLike) else run
    return render_export(result, result.decoding, format, candidate=candidate)


def write_report(run_dir: str | os.PathLike[str]) -> Path:
    """Write a run's report.html anew from its result, and return its path."""
    result = load(run_dir)
    write_text(path := Path(result.run_dir) / "report.html", render_report(result))
    return path


def _entry(folder: Path) -> Path:
    return _index() / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()


def _index() -> Path:
    return user_state_path("burnish") / "runs"
