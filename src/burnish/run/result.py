"""What `optimize` gives back."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal

from burnish.core.errors import InputError
from burnish.core.messages import as_dicts
from burnish.core.prompts import Prompts
from burnish.core.results import SAFE_TO_SHIP, EvidenceRow, Optimization, Tried
from burnish.core.rows import Row
from burnish.report.export.decoding import Decoding
from burnish.run.plan import Target
from burnish.search.candidate import Candidate
from burnish.search.proposing.optimizer import Example
from burnish.search.search import Search
from burnish.task.chat import messages_of
from burnish.task.prompt_files.program_files import patch_for
from burnish.task.task import Task

_MOST_EVIDENCE = 20  # rows that are kept for one candidate


class Result(Optimization):
    """A run's verdict, its prompts and its evidence."""

    decoding: Decoding = Decoding()  # the target's settings, as it was scored
    models: list[Result] | None = None  # type: ignore[assignment]
    shared: Result | None = None

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """The held-out rows, with what each prompt made of them. With several models, those of each.

        Where a row was sampled more than once, its score is the mean, and the text is the first sample's.
        """
        import narwhals as nw

        if not find_spec(library):
            raise InputError(f"to_frame() needs {library}. Install it with: pip install {library}")
        owned = [(each.model, pair) for each in self.models or [self] for pair in each.details.pairs]
        pairs = [pair for _, pair in owned]
        text, number = nw.String(), nw.Float64()
        columns: dict[str, tuple[nw.dtypes.DType, list[Any]]] = {
            "model": (text, [model for model, _ in owned]),
            "row": (nw.Int64(), [pair.row for pair in pairs]),
            "input": (text, [pair.input for pair in pairs]),
            "target": (text, [pair.target for pair in pairs]),
        }
        sides = {"original": [pair.before for pair in pairs], "optimized": [pair.after for pair in pairs]}
        for name, side in sides.items():
            columns[f"{name}_output"] = text, [next(iter(each.outputs), None) for each in side]
            columns[f"{name}_answer"] = text, [each.answer for each in side]
            columns[f"{name}_score"] = number, [each.score for each in side]
            columns[f"{name}_feedback"] = text, [each.feedback for each in side]
            if self.entropy:
                columns[f"{name}_entropy"] = number, [each.entropy for each in side]
        # Through Arrow, since older pandas would turn a missing string into the word "None".
        table = nw.from_dict(
            {name: values for name, (_, values) in columns.items()},
            {name: kind for name, (kind, _) in columns.items()},
            backend="pyarrow",
        ).with_columns(gain=nw.col("optimized_score") - nw.col("original_score"))
        return {"pandas": table.to_pandas, "polars": table.to_polars, "pyarrow": table.to_arrow}[library]()

    def __repr_args__(self) -> Iterator[tuple[str, object]]:
        if self.models:
            yield "verdicts", [(each.model, each.verdict) for each in self.models]
        else:
            yield "verdict", self.verdict
            if self.test.gain is not None:
                yield "gain", round(self.test.gain, 3)
            yield "rows", self.test.rows
        yield "run_dir", self.run_dir

    def _repr_html_(self) -> str:
        from burnish.report.html.run import render_inline

        return render_inline(self)


def prompt_fields(task: Task, target: Target, finalist: Prompts, verdict: str) -> dict[str, Any]:
    """The fields of a `Result` that hold its prompts, and say how to fill them."""
    chosen = finalist if verdict in SAFE_TO_SHIP else task.prompts
    is_chat = not task.settings.has_program
    return {
        "prompt": task.show(chosen),
        "prompts": _by_name(chosen),
        "candidate": task.show(finalist),
        "candidate_prompts": _by_name(finalist),
        "has_program": task.settings.has_program,
        "candidate_diff": patch_for(task.program_files, finalist),
        "original_prompt": task.show(task.prompts),
        "original_prompts": _by_name(task.prompts),
        "messages": as_dicts(messages_of(chosen)) if is_chat else [],
        "candidate_messages": as_dicts(messages_of(finalist)) if is_chat else [],
        "inputs": task.columns.inputs,
        "tools": task.definitions.tools,
        "requirements": task.settings.requirements,
        "rubric": task.settings.rubric,
        **target.program.describe(chosen),
    }


def search_fields(search: Search) -> dict[str, Any]:
    """The fields of `Details` that say what was tried, and what led to the finalist."""
    shown: dict[Row, Example] = {}
    ancestor: Candidate | None = search.best
    while ancestor:
        shown |= {example.row: example for example in ancestor.evidence[:_MOST_EVIDENCE]}
        ancestor = next(iter(ancestor.parents), None)
    return {
        "candidates": [_tried(candidate, search.task) for candidate in search.candidates],
        "evidence_rows": [
            EvidenceRow(row=row.number, input=row.input, target=row.target, output=example.output)
            for row, example in shown.items()
        ],
        "rounds": search.history,
    }


def _tried(candidate: Candidate, task: Task) -> Tried:
    return Tried(
        id=candidate.id,
        round=candidate.round,
        origin=candidate.origin,
        parents=tuple(parent.id for parent in candidate.parents),
        prompt=task.show(candidate.prompts),
        score=candidate.score,
        rows=candidate.rows,
        entropy=candidate.entropy,
        fate=candidate.fate,
        evidence=tuple(example.row.number for example in candidate.evidence[:_MOST_EVIDENCE]),
    )


def _by_name(prompts: Prompts) -> dict[str, str]:
    return {name: text for name, text in prompts.items() if text}
