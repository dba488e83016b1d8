"""The metric for the right tool with the right arguments."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from burnish.core.errors import InputError, did_you_mean
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.data.values import parse_container
from burnish.scoring.answers.extract import fold, out_of_fence
from burnish.scoring.metrics.metric import Metric, unusable
from burnish.scoring.metrics.structured.calls import NO_CALL, Invocation, is_compact, read_calls, read_target
from burnish.scoring.metrics.structured.json_match import (
    accepted_values,
    an_example,
    brief,
    may_be_absent,
    with_alternatives,
)
from burnish.task.descriptions import read_tools
from burnish.task.settings import Settings

_MOST_LABELS = 100
_FAULTS_TOLD = 8
_CALLS_START = re.compile(r'\[\{"[^"]+": ')  # as a reply's calls are written into its output
_EXAMPLE = """a tool's name, `none`, or calls like [{"search": {"query": "cats"}}]"""


class ToolCalls(Metric[list[Invocation]]):
    name = "tool-call"
    rule = "It must call the right tools with the right arguments, and no others."
    scores_keys = True

    def __init__(self, rows: Sequence[Row], visible: Sequence[Row], settings: Settings) -> None:
        super().__init__(rows, visible, settings)
        self._offered = settings.tools
        self._is_bfcl = _lists_accepted_values(rows)
        # BFCL's accepted answers count on its own, looser, rule for equal texts.
        self._fold: Callable[[str], str] = _bfcl_fold if self._is_bfcl else fold
        self._tools = {call.name for row in rows for call in self.expect(row)}
        if not self._tools:
            raise InputError(f"No target calls a tool. Write each as {_EXAMPLE}.")
        labels = sorted({_label(self.expect(row)) for row in visible})
        if len(labels) <= min(_MOST_LABELS, len(visible) / 2):
            self.labels = tuple(labels)
        # An optimizer is shown rows under these in place of their targets, which would hide any arguments.
        if not any(call.arguments for row in visible for call in self.expect(row)):
            self.named_labels = tuple(label for label in self.labels if label in self._tools)

    def expect(self, row: Row) -> list[Invocation]:
        if not row.target:
            raise InputError(f"Row {row.number} has no target. If no tool is to be called, write `none`.")
        calls = read_target(row.target.strip())
        if calls is None:
            raise unusable(row, "is not a tool call", f"Write {_EXAMPLE}")
        offered = _offered_names(self._offered, row)
        for call in calls:
            if offered and call.name not in offered:
                hint = did_you_mean(call.name, offered).rstrip(".")
                raise unusable(row, f"calls {call.name!r:.70}, which is not among the tools", hint)
        if self._is_bfcl:
            return [Invocation(name, with_alternatives(arguments, None)) for name, arguments in calls]
        return calls

    def grade(self, expected: list[Invocation], output: str) -> Score:
        if not output.strip():
            return Score(0.0, None, f"The reply is empty. Expected {_shown(expected)}.")
        made = self._calls_in(output.strip())
        if made is None:
            return Score(0.0, None, f"The arguments are not a JSON object. Expected {_shown(expected)}.")
        answer = _label(made)
        if answer != _label(expected):
            feedback = f"Expected {_shown(expected)}, but got {answer if made else 'a reply with no call'}."
            return Score(0.0, answer, feedback, (("choice of tool", 0.0),))

        faults = []
        criteria = {"choice of tool": True}
        for name in dict.fromkeys(call.name for call in expected):
            wanted = [call.arguments for call in expected if call.name == name]
            given = [call.arguments or {} for call in made if call.name == name]
            if len(wanted) != len(given) and wanted != [None]:
                faults.append(f"{name} should be called {len(wanted)} times, and not {len(given)}")
            for key, fault in self._check_calls(wanted, given):
                criterion = f"argument {name}.{key}"
                criteria[criterion] = criteria.get(criterion, True) and not fault
                if fault:
                    faults.append(f"{name}: {fault}")
        feedback = f"The right tool, but {'; '.join(faults[:_FAULTS_TOLD])}." if faults else "Right."
        values = tuple((criterion, float(met)) for criterion, met in criteria.items())
        return Score(float(not faults), answer, feedback, values)

    @staticmethod
    def class_of(target: str) -> str | None:
        calls = read_target(target.strip())
        return None if calls is None else _label(calls)

    def _calls_in(self, output: str) -> list[Invocation] | None:
        """None if they are malformed. Where tools are sent, a call that is written as text is no call."""
        if _CALLS_START.match(output):
            try:
                return read_calls(json.loads(output, strict=False))
            except ValueError, RecursionError:
                return None
        if self._offered:
            return []
        if output in self._tools:
            return [Invocation(output, None)]
        return read_calls(parse_container(out_of_fence(output))) or []

    def _check_calls(
        self, wanted: list[dict[str, Any] | None], given: list[dict[str, Any]]
    ) -> list[tuple[str, str]]:
        """The verdicts on one tool's calls, which are paired so that they have the fewest faults."""
        verdicts = [[self._check_arguments(one, other) for other in given] for one in wanted]
        if len(wanted) == len(given) == 1:
            return verdicts[0][0]
        from scipy.optimize import linear_sum_assignment

        costs = [[sum(bool(fault) for _, fault in pair) for pair in pairs] for pairs in verdicts]
        partners = zip(*linear_sum_assignment(costs), strict=True)
        return [verdict for one, other in partners for verdict in verdicts[one][other]]

    def _check_arguments(self, wanted: dict[str, Any] | None, given: dict[str, Any]) -> list[tuple[str, str]]:
        """Each argument, and what is wrong with it or "". A null is as good as leaving one out."""
        if wanted is None:
            return []
        verdicts = []
        for key, value in wanted.items():
            fault = ""
            if given.get(key) is None:
                if not (may_be_absent(value) or self._matches(value, None)):
                    fault = f"{key} is missing, and should be {brief(an_example(value))}"
            elif not self._matches(value, given[key]):
                fault = f"{key} should be {brief(an_example(value))}, and not {brief(given[key])}"
            verdicts.append((key, fault))
        for key, value in given.items():
            if key not in wanted and value is not None:
                verdicts.append((key[:60], f"{key[:60]} should be left out"))
        return verdicts

    def _matches(self, wanted: Any, given: Any) -> bool:
        """Unlike in the metric json, a list's order counts: it may be that of two coordinates."""
        if accepted := accepted_values(wanted):
            return any(self._matches(each, given) for each in accepted)
        if isinstance(wanted, dict) and isinstance(given, dict):
            return not any(fault for _, fault in self._check_arguments(wanted, given))
        if isinstance(wanted, list) and isinstance(given, list):
            return len(wanted) == len(given) and all(map(self._matches, wanted, given, strict=True))
        if isinstance(wanted, str) and isinstance(given, str):
            return self._fold(wanted) == self._fold(given)
        return bool(wanted == given) and isinstance(wanted, bool) == isinstance(given, bool)


def calls_an_offered_tool(tools: object, row: Row) -> bool:
    calls = read_target((row.target or "").strip())
    return any(call.name in _offered_names(tools, row) for call in calls or ())


def _offered_names(tools: object, row: Row) -> list[str]:
    """Those of a task's `tools`, which are the definitions or the name of their column."""
    if isinstance(tools, str):
        tools = read_tools(row.fields[tools])
    return [tool["function"]["name"] for tool in tools] if isinstance(tools, list) else []


def _lists_accepted_values(rows: Sequence[Row]) -> bool:
    """Whether the targets are BFCL's, in which every argument is a list of the values that are accepted."""
    values = []
    for row in rows:
        target = parse_container(row.target or "") or []
        for call in target if isinstance(target, list) else [target]:
            if not is_compact(call):
                return False
            values += [value for arguments in call.values() for value in arguments.values()]
    return bool(values) and all(isinstance(value, list) for value in values)


def _bfcl_fold(text: str) -> str:
    return re.sub(r"[ ,./_*^-]", "", text.lower()).replace("'", '"')


def _label(calls: Sequence[Invocation]) -> str:
    return " + ".join(sorted({call.name for call in calls})) or NO_CALL


def _shown(calls: Sequence[Invocation]) -> str:
    shown = [
        name + ("" if arguments is None else f" {brief(an_example(arguments))}") for name, arguments in calls
    ]
    return " and ".join(shown) or NO_CALL
