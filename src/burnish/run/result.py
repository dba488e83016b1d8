"""What `optimize` gives back."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal

from burnish.core.errors import InputError
from burnish.core.messages import as_dicts
from burnish.core.prompts import Prompts
from burnish.core.results import SAFE_TO_SHIP, Optimization
from burnish.report.export.decoding import Decoding
from burnish.run.plan import Target
from burnish.task.chat import messages_of
from burnish.task.task import Task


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
    return {
        "prompt": task.show(chosen),
        "prompts": {name: text for name, text in chosen.items() if text},
        "candidate": task.show(finalist),
        "original_prompt": task.show(task.prompts),
        "messages": as_dicts(messages_of(chosen)),
        "candidate_messages": as_dicts(messages_of(finalist)),
        "inputs": task.columns.inputs,
        **target.program.describe(chosen),
    }
