"""What `compare` sets against each other: two prompts, models, sets of a program's prompts, or runs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from burnish.api import runs
from burnish.api.calling import PromptSource, names_a_file, read_settings
from burnish.core.errors import InputError, listed
from burnish.core.events import Listener, Notice
from burnish.core.messages import Message
from burnish.core.prompts import Prompts
from burnish.data.files import expand_user, read_text
from burnish.data.split import identity
from burnish.data.values import parse_container
from burnish.run.choose import choose_task, make_plan
from burnish.run.plan import Plan
from burnish.run.result import Result
from burnish.run.storage import folder, snapshot, trust
from burnish.task.chat import SYSTEM, USER, prompts_of
from burnish.task.prompt_files.program_files import read_program_files
from burnish.task.settings import Settings, check
from burnish.task.task import load_rival

Side = PromptSource | Result

# A run's settings that say nothing of how its prompt is scored.
_OF_THE_SEARCH = (
    *("goal", "margin", "baseline_model", "optimizer", "max_length", "lock", "test_data", "track"),
    *("budget_calls", "budget_tokens", "budget_usd"),
)


class StoredRun(NamedTuple):
    result: Result
    place: Path  # of its journal
    began: snapshot.Snapshot

    @property
    def prompts(self) -> Prompts:
        """Those that its prompt.txt holds."""
        if self.result.has_program:
            return Prompts(self.result.prompts)
        messages = tuple(Message(each["role"], each["content"]) for each in self.result.messages)  # type: ignore[arg-type]
        return Prompts({**prompts_of(messages), **self.result.prompts})

    def settings(self, given: Mapping[str, Any]) -> Settings:
        """As it began, with the caller's functions in place of those that could not be stored."""
        functions = {name: given[name] for name in self.began.functions if name in given}
        return check(Settings, self.began.settings | self.began.tables | functions, str(self.place))

    def seen(self, given: Mapping[str, Any]) -> set[str]:
        """The identity of each row that its search may have seen."""
        tested = {pair.input for pair in self.result.details.pairs}
        rows = choose_task(self.settings(given), own_placeholders=True).rows
        return {identity(row) for row in rows if row.input not in tested}


def plan_comparison(
    first: Side, second: Side, data: object, settings: Mapping[str, Any], emit: Listener
) -> tuple[Plan, Prompts]:
    """A plan for the first side, and the prompts of the second. The arguments are those of `compare`."""
    given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    old, new = _stored_run(first), _stored_run(second)
    if old and new:
        plan, after = _for_runs(old, new, data, given, emit)
    elif old or new:
        raise InputError("Only one of the two is a run. Give two runs, or the run's prompt.txt.")
    else:
        plan, after = _for_prompts(first, second, data, given, emit)
    if fault := plan.targets[0].program.fault(after):
        raise InputError(fault)
    if plan.baseline:
        models = [each.config.backend.name for each in (plan.baseline, *plan.targets)]
        emit(Notice(f"A is on {models[0]}, and B on {models[1]}."))
    return plan, after


def _read(data: object, given: Mapping[str, Any], emit: Listener, *, one_prompt: bool = False) -> Settings:
    """Of two models, the first is the baseline. A task file may list two for a search, and not for this."""
    read = read_settings(
        given.get("prompt"), data, {key: given[key] for key in given if key != "prompt"}, emit
    )
    if len(read.model) == 2 and not read.baseline_model and (one_prompt or "model" in given):
        return read.model_copy(update={"baseline_model": read.model[0], "model": read.model[1:]})
    return read


def _for_prompts(
    first: Any, second: Any, data: object, given: Mapping[str, Any], emit: Listener
) -> tuple[Plan, Prompts]:
    one_prompt = first is None or second is None
    read = _read(data, given, emit, one_prompt=one_prompt)
    if one_prompt and not (read.baseline_model and second is None):
        raise InputError("Give two to compare: A.txt and B.txt, two run folders, or --model twice.")
    if first is None:
        plan = make_plan(read, "compare", emit)
        return plan, plan.task.prompts
    second = first if second is None else second
    if read.has_program:
        return _for_program(*_named_texts(first, second, read), read, emit)

    old, new = _text(first), _text(second)
    if read.edit in ("tools", "schema") and parse_container(old) is not None:
        raise InputError(
            f"compare takes prompts, and not two files of {read.edit}. Compare two run folders, or eval each."
        )
    part = _compared_part(read, set(given))
    setting = "system" if part == SYSTEM else "prompt"
    no_file: dict[str, Any] = {"system_file": None} if part == SYSTEM else {"prompt_file": ()}
    plan = make_plan(read.model_copy(update={setting: old, **no_file}), "compare", emit)
    if not plan.task.file:
        emit(Notice(f"Comparing them as {part} messages{'' if read.edit else ' (see --edit)'}."))
    return plan, Prompts({**load_rival(plan.whole, setting, new), **plan.task.definitions.descriptions()})


def _for_program(
    old: Mapping[str, str], new: Mapping[str, str], read: Settings, emit: Listener
) -> tuple[Plan, Prompts]:
    """The second side may hold only the prompts that change."""
    if unknown := [name for name in new if name not in old]:
        raise InputError(f"Only the second has the prompt {listed(unknown)}. Give both the same names.")
    plan = make_plan(read.model_copy(update={"prompts": dict(old), "prompt_file": ()}), "compare", emit)
    return plan, _checked(plan, Prompts({**plan.task.prompts, **new}), "The second")


def _for_runs(
    old: StoredRun, new: StoredRun, data: object, given: Mapping[str, Any], emit: Listener
) -> tuple[Plan, Prompts]:
    """The runs' prompts, on the rows that neither search saw."""
    read = _read(data, given, emit) if "task" in given else _as_it_ran(old, new, data, given, emit)
    if read.has_program:
        read = _with_the_programs_texts(read, old)
    plan = make_plan(read, "compare", emit)
    before, after = (_checked(plan, run.prompts, f"The run in {run.place}") for run in (old, new))
    plan = replace(plan, task=replace(plan.task, prompts=before))
    seen = old.seen(given) | new.seen(given)
    rows = [row for row in plan.task.rows if identity(row) not in seen]
    if not rows:
        raise InputError("The runs' searches have seen all these rows. Give new ones with --data.")
    if left_out := len(plan.task.rows) - len(rows):
        emit(Notice(f"Leaving out {left_out:,} rows that a search may have seen. {len(rows):,} are left."))
    return replace(plan, task=replace(plan.task, rows=rows)), after


def _with_the_programs_texts(read: Settings, run: StoredRun) -> Settings:
    """A command sends what its files hold now, whether or not a run's diff has been applied."""
    if read.prompt_file:
        return read
    texts = read.prompts or run.result.original_prompts
    if read.run:
        files = read_program_files([Path(file.path) for file in run.began.program_files.values()])
        texts = texts | {name: file.prompt for name, file in files.items()}
    return read.model_copy(update={"prompts": texts})


def _as_it_ran(
    old: StoredRun, new: StoredRun, data: object, given: Mapping[str, Any], emit: Listener
) -> Settings:
    """The first run's settings and rows, and each run's model, where the caller gives none."""
    for run in (old, new):
        needed = set(run.began.functions) - {*_OF_THE_SEARCH, "method", *given}
        if needed:
            raise InputError(
                f"The run in {run.place} used a Python function as its {min(needed)}. Pass that."
            )
        if given.get("trust") is not True:
            trust.check_run(run.place, check(Settings, run.began.settings), run.began)
    tables = old.began.tables
    values = {key: value for key, value in (old.began.settings | tables).items() if key not in _OF_THE_SEARCH}
    stored_rows = values.pop("data")
    if data is None:
        data = tables.get("test_data", stored_rows)
    else:
        values.pop("sheet", None)
    if "model" not in given:
        if any(len(run.settings(given).model) > 1 for run in (old, new)):
            raise InputError("A run has several models. Say with --model which to compare on.")
        if new.result.model != old.result.model:
            values["model"] = [*old.settings(given).model, *new.settings(given).model]
    return _read(data, values | dict(given), emit)


def _checked(plan: Plan, prompts: Prompts, whose: str) -> Prompts:
    """They are filled as the plan's own are, so they must have the same placeholders."""
    task = plan.task
    prompts = Prompts({name: "" for name, text in task.prompts.items() if not text} | dict(prompts))
    if set(task.editable) - set(prompts):
        raise InputError(f"{whose} has other prompts than this task. Compare two that have the same.")
    for name, text in task.prompts.items():
        if difference := task.template.difference(text, prompts.get(name, "")):
            raise InputError(f"{whose} does not fit the task: its {name} prompt {difference}.")
    return prompts


def _stored_run(side: Side) -> StoredRun | None:
    path = side.run_dir if isinstance(side, Result) else side
    if not isinstance(path, str | os.PathLike):
        return None
    # A prompt's text may stand here, for which `Path.is_file` could raise.
    marks = (Path(path, name) for name in (folder.RESULT, folder.JOURNAL))
    if not (path and any(os.path.isfile(os.path.expanduser(mark)) for mark in marks)):  # noqa: PTH111, PTH113
        return None
    path = expand_user(path)
    result = runs.load(path)
    # One model's result, or an earlier one, lies in a folder inside the run's.
    places = [each for each in (path, *path.resolve().parents[:2]) if (each / folder.JOURNAL).is_file()]
    place = next(iter(places), path)
    with folder.open_journal(place, new=False) as journal:
        return StoredRun(result, place, snapshot.load(journal)[0])


def _named_texts(first: Any, second: Any, read: Settings) -> tuple[dict[str, str], dict[str, str]]:
    """A program's prompts on each side. Those that the task names, and the first side lacks, stay."""
    in_task = {
        name: file.prompt for name, file in read_program_files(read.prompt_file).items()
    } | read.prompts
    old, new = _by_name(first, in_task), _by_name(second, in_task)
    if not isinstance(second, Mapping) and len(old) == len(new) == 1:  # two files of one prompt
        new = dict(zip(old, new.values(), strict=True))
    return in_task | old, new


def _by_name(side: Any, in_task: Mapping[str, str]) -> dict[str, str]:
    if isinstance(side, Mapping):
        return {name: _text(text) for name, text in side.items()}
    if not isinstance(side, os.PathLike):
        raise InputError("A program's prompts go by name. Give each side as a dict, or as a folder's Path.")
    path = expand_user(side)
    paths = [path]
    if path.is_dir():
        paths = [each for each in sorted(path.iterdir()) if each.is_file() and not each.name.startswith(".")]
        paths = [each for each in paths if not in_task or each.stem in in_task]
    if not paths:
        raise InputError(f"{side} holds none of the program's prompt files.")
    return {name: file.prompt for name, file in read_program_files(paths).items()}


def _compared_part(settings: Settings, given: set[str]) -> str:
    """The message that the caller did not give; in a task file, the one that a search would rewrite."""
    taken = {USER: given & {"prompt", "prompt_file"}, SYSTEM: given & {"system", "system_file"}}
    in_file = (settings.system or settings.system_file) and not taken[SYSTEM]
    part = SYSTEM if taken[USER] or in_file else USER
    if settings.edit in (SYSTEM, USER):
        part = settings.edit
    if settings.edit == "both" or taken[part]:
        raise InputError("The two prompts are one message, user or system. Give only the other beside them.")
    return part


def _text(prompt: Any) -> str:
    if isinstance(prompt, Mapping):
        raise InputError("Prompts by name need a program that uses them. Pass `program` or `run`.")
    if names_a_file(prompt):
        raise InputError(f"{prompt} is a file. To use what it holds, pass it as a Path.")
    text = read_text(expand_user(prompt)) if isinstance(prompt, os.PathLike) else prompt or ""
    if not text.strip():
        raise InputError(f"{prompt or 'A prompt to compare'} is empty. Write the prompt in it.")
    return text.rstrip("\n")
