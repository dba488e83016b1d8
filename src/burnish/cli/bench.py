"""`burnish bench`: the papers' experiments."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from burnish.cli.options import DRY_RUN, FILE, JSON, given, naming_flags, settings
from burnish.cli.usage import Choice, Command, Flag, Group

if TYPE_CHECKING:
    from burnish.bench.experiment import Experiment
    from burnish.bench.findings import Findings

_COUNT = click.IntRange(min=1)
_USUAL = "model models_file temperature max_tokens price seed cache budget_usd budget_tokens budget_calls"


def _shared(names: str) -> list[click.Parameter]:
    """Those of the other commands' flags that have these names."""
    return [*settings(*names.split(), *_USUAL.split(), "concurrency"), JSON, DRY_RUN]


def _flag(name: str, metavar: str | None, text: str, **more: Any) -> Flag:
    return Flag([name], metavar=metavar, help=text, section="Grid", default=None, **more)


def _list(name: str, text: str, item: click.ParamType[Any] = click.STRING) -> Flag:
    def split(context: click.Context, flag: click.Parameter, value: str | None) -> tuple[Any, ...]:
        return tuple(item(each.strip(), flag, context) for each in (value or "").split(",") if each.strip())

    return _flag(name, "A,B", text, callback=split)


def _grid(methods: str, tasks: str, *own: Flag) -> list[click.Parameter]:
    return [
        _flag(
            "--data", "DIR", "A folder with the publisher's files. By default they are downloaded.", type=FILE
        ),
        _list("--methods", methods),
        _list("--tasks", tasks),
        _flag("--limit", "N", "Use the first N rows of each task.", type=_COUNT),
        *own,
        _flag("--out", "DIR", "The grid's folder. Finished cells in it are not run again.", type=FILE),
        _flag("--ray", "ADDRESS", "Run the cells on this Ray cluster."),
        _flag("--jobs", "N", "Cells at once: 1, or on Ray one for each CPU.", type=_COUNT),
    ]


def _paper() -> Flag:
    return _flag("--paper/--no-paper", None, "Search as the method's paper does (on).")


def _exam_flags() -> list[click.Parameter]:
    own = _grid(
        "manual, ape and promise by default, or any method. "
        "Add +no-introspection, +refined or +probability to one for an ablation.",
        "By default all.",
        _paper(),
        _flag("--prompt-file", "FILE", "A template with {question}, {options} and {answer}.", type=FILE),
        _flag("--api", None, "How endpoints are asked (chat).", type=Choice(["chat", "completion"])),
        _flag("--tokenizer", "MODEL", "A hub id or folder, to count a served model's tokens with."),
        _flag("--test-size", "N", "Rows to hold out, or a share below 1 (0.85)."),
        _flag("--rounds", "N", "Rounds of search (2). If given, each round's leader is tested."),
    )
    return own + _shared("answer_from optimizer candidates introspect")


@click.command(cls=Command, params=_exam_flags())
def mmlu(**flags: Any) -> None:
    """PromISe's experiments on MMLU's 57 tasks."""
    from burnish.bench.promise import exam_data, exams

    _run(lambda **settings: exams.Exams(exam_data.MMLU, **settings), **flags)


@click.command(cls=Command, params=_exam_flags())
def agieval(**flags: Any) -> None:
    """PromISe's experiments on AGIEval's 16 tasks."""
    from burnish.bench.promise import exam_data, exams

    _run(lambda **settings: exams.Exams(exam_data.AGIEVAL, **settings), **flags)


@click.command(
    "mt-bench",
    cls=Command,
    params=_grid(
        "By default plain, opro, spo, opro-entropy and spo-entropy.",
        "By default writing, roleplay, humanities and stem.",
        _paper(),
        _list("--rounds", "The numbers of rounds to compare (2,4).", _COUNT),
        _flag("--probe/--no-probe", None, "Probe each subset's preference (on), or take the paper's."),
    )
    + _shared("optimizer candidates prefer judge judge_form test_judge samples estimator encoder"),
)
def mt_bench(**flags: Any) -> None:
    """Win rates of rewritten MT-Bench questions, with and without shaping."""
    from burnish.bench.entropy.dialogues import Dialogues

    _run(Dialogues, **flags)


@click.command(
    cls=Command,
    params=_grid(
        "The styles: by default none, conservative and creative.",
        "Of salad, jailbreak, xstest, wikitext, wikinews, noveltybench and eq-bench. By default all at hand.",
        _flag("--safety-judge", "MODEL", "MD-Judge, or any model. By default the judge."),
        _flag("--coherence-encoder", "MODEL", "By default the encoder, or all-MiniLM-L6-v2."),
    )
    + _shared("judge samples estimator encoder"),
)
def styles(**flags: Any) -> None:
    """Quality and entropy under conservative and creative styles."""
    from burnish.bench.entropy.styles import Styles

    _run(Styles, **flags)


bench = Group("bench", help="Rerun the papers' experiments.")
bench.fill({"PromISe": [mmlu, agieval], "Entropy preference": [mt_bench, styles]})


def _run(
    make: Callable[..., Experiment],
    as_json: bool,
    dry_run: bool,
    ray: str | None,
    jobs: int | None,
    out: str | None,
    **flags: Any,
) -> None:

    from burnish.api.blocking import blocking
    from burnish.bench.experiment import conduct, plan, require_finished, usual_folder
    from burnish.cli.progress import watching
    from burnish.cli.results import show_json
    from burnish.cli.terminal import Terminal
    from burnish.data.files import expand_user

    with naming_flags(flags):
        experiment = make(**given(flags))
    if dry_run:
        if as_json:
            show_json(asdict(plan(experiment)))
        else:
            Terminal().say(f"{plan(experiment)}\nThis was a dry run: no model was called.")
        return
    command = str(click.get_current_context().info_name)
    folder = expand_user(out) if out else usual_folder(command, given(flags))
    with watching() as listener:
        findings = blocking(conduct)(experiment, folder, ray=ray, jobs=jobs, on_event=listener)
    if as_json:
        show_json(findings.summary())
    else:
        _show(findings)
    require_finished(findings)


def _show(findings: Findings) -> None:
    from burnish.cli.terminal import Terminal, typed
    from burnish.report.phrases import describe_usage

    terminal = Terminal()
    for table in findings.tables:
        terminal.say(f"\n{table.title}", "bold")
        terminal.table(table.columns, table.rows)
        if table.note:
            terminal.say(table.note, "dim")
    terminal.say("\n".join(["", *findings.notes]), "dim")
    terminal.say(
        f"Spent {describe_usage(findings.usage)}. Tables and charts are in {typed(findings.run_dir)}."
    )
