"""The metrics that compare an output with a row's target."""

from typing import TYPE_CHECKING, Any

from burnish.core.registry import Registry

if TYPE_CHECKING:
    from burnish.scoring.metrics.metric import Metric

METRICS: Registry[type[Metric[Any]]] = Registry(
    "metric",
    {
        "exact": "burnish.scoring.metrics.text:Exact",
        "label": "burnish.scoring.metrics.label:Label",
        "macro-f1": "burnish.scoring.metrics.macro_f1:MacroF1",
        "set": "burnish.scoring.metrics.label_set:SetF1",
        "choice": "burnish.scoring.metrics.choice:MultipleChoice",
        "number": "burnish.scoring.metrics.number:Number",
        "contains": "burnish.scoring.metrics.text:Contains",
        "f1": "burnish.scoring.metrics.text:WordF1",
        "regex": "burnish.scoring.metrics.regex:Regex",
        "json": "burnish.scoring.metrics.structured.json_fields:JsonFields",
        "tool-call": "burnish.scoring.metrics.structured.tool_call:ToolCalls",
    },
)
JUDGE = "judge"  # not one of them, but chosen by the same setting
