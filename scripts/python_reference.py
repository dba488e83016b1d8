"""The text of docs/python.md, from the package's signatures, docstrings and field comments."""

import inspect
import re

import burnish
from burnish.api.aligning.agreement import Agreement, Alignment
from burnish.core import results
from burnish.core.events import Estimate
from burnish.core.usage import Usage

OPENING = """\
# Python

<!-- Written by `python scripts/generate.py`. Edit the docstrings or scripts/python_reference.py. -->

```python
import burnish

prompt = "Which team handles this: billing, shipping, account or technical?\\n\\n{message}"
job = {"data": "tickets.csv", "target": "team", "model": "openai:gpt-6-luna"}

result = burnish.optimize(prompt, **job, budget_calls=300)
print(result.verdict, result.test.gain, result.test.interval)
print(result.prompt)  # the original, unless the verdict is "better" or "no_worse"
print(result.candidate)  # the finalist, whatever the verdict
```

- **Settings** are keywords with the names of [the flags](cli.md#shared-flags), with `_` for `-`.
  `task="task.yaml"` reads them from [a task file](task-files.md).
- **A prompt** is a string, or the `Path` of a file. A string that names a file is refused.
- **Your own functions** can be [models](models.md#functions), [metrics](metrics.md#your-own-metric),
  [guards](verdict.md#your-own-guard) and [whole programs](programs.md#in-python). A run cannot store a
  function, so pass it again to `resume`.
- **Nothing is printed.** To follow a run, pass a function as `on_event`.

The plain functions work inside a running event loop, as in a notebook. Each one that calls a model also has
an `_async` form:

```python
events = []
scored = await burnish.evaluate_async(result.prompt, **job, on_event=events.append)
```
"""
FUNCTIONS = (
    *("optimize", "resume", "estimate", "evaluate", "compare", "align", "init"),
    *("load", "export", "probe", "rewrite", "semantic_entropy"),
)
TYPES = (
    *(burnish.Result, results.Comparison, results.Test, results.GuardCheck, results.Slice, results.Saving),
    *(results.Evaluation, Estimate, Usage, Alignment, Agreement, results.Probe, results.Rewrite),
    burnish.Score,
)
ERRORS = (burnish.BurnishError, burnish.InputError, burnish.RunStopped)
FIELD = re.compile(r"(?m)^    (\w+): ([^=#\n]+?)(?: = [^#\n]*?)?(?:  # (.*))?$")


def described(thing):
    """A docstring as Markdown, with each of its sections, such as `Args:`, as a list."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(thing.__doc__ or ""))
    text = re.sub(r"(?m)^    (\w+): ", r"- `\1`: ", text)
    return text.replace("Args:\n", "").replace("Raises:\n", "It raises:\n\n")


def function_entry(name):
    function = getattr(burnish, name)
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    returned = signature.return_annotation
    gives = f"[`{returned.__name__}`](#{returned.__name__.lower()})" if returned in TYPES else None
    call = f"`burnish.{name}{inspect.Signature(parameters)}` → {gives or f'`{returned.__name__}`'}"
    return [f"### {name}", call, described(function)]


def field_rows(kind):
    for name, annotation, comment in FIELD.findall(inspect.getsource(kind)):
        note = "" if comment.startswith("type:") else comment
        yield name, f"| `{name}` | `{annotation.replace('|', '\\|')}` | {note} |"


def type_entry(kind):
    parts = [f"### {kind.__name__}"]
    if kind.__doc__ and not kind.__doc__.startswith(f"{kind.__name__}("):  # as a dataclass makes one up
        parts.append(described(kind))
    rows = dict(field_rows(kind))
    if kind is burnish.Result:
        parts.append("It has these fields, and all those of a [`Comparison`](#comparison).")
        rows |= dict(field_rows(results.Optimization))
    if "Args:" not in (kind.__doc__ or ""):
        parts.append("\n".join(["| Field | Type | Note |", "|---|---|---|", *rows.values()]))
    return parts


def reference():
    public = {name for name in burnish.__all__ if inspect.isfunction(getattr(burnish, name))}
    if missing := {name.removesuffix("_async") for name in public} - set(FUNCTIONS):
        raise SystemExit(f"Add {', '.join(sorted(missing))} to FUNCTIONS in scripts/python_reference.py.")
    parts = [OPENING.strip(), "## Functions"]
    for name in FUNCTIONS:
        parts += function_entry(name)
    parts += ["## Results", "Scores are from 0 to 1. `--json` prints a result with these same names."]
    for kind in TYPES:
        parts += type_entry(kind)
    parts += ["## Errors", "The first is the base class of the others."]
    parts.append("\n".join(f"- `{error.__name__}`: {described(error)}" for error in ERRORS))
    return "\n\n".join(parts) + "\n"
