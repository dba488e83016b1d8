"""What is compared: the tools, the tasks and the budgets."""

from pathlib import Path
from typing import NamedTuple

RESULTS = Path(__file__).parents[1] / "results" / "head_to_head"
MODEL = "local:ibm-granite/granite-3.3-2b-instruct"  # the target and the optimizer
TOKENS = 100_000
SHARES = (0.1, 0.5, 1.0)  # of a run's budget, at which its best prompt so far is tested

DEVELOPMENT = ["banking77", "snips", "object_counting"]
FINAL = ["trec", "disambiguation_qa"]  # run once, when `auto` no longer changes

CONTROLS = ["seed", "seed-capo", "examples"]
RIVALS = ["gepa", "gepa-pxn", "capo"]
TOOLS = [*CONTROLS, *RIVALS, "auto"]


class Run(NamedTuple):
    task: str
    tool: str
    budget: int
    seed: int

    @property
    def name(self):
        return "_".join(map(str, self))

    @property
    def driver(self):
        """The file in `tools` that runs it."""
        if self.tool in CONTROLS:
            return "controls"
        return {"gepa": "gepa", "gepa-pxn": "gepa", "capo": "promptolution", "auto": "burnish"}[self.tool]


def budgets(tool, tokens):
    """`auto` plans for its budget, so it also gets a run that has only a tenth."""
    if tool in CONTROLS:
        return [0]
    if tool in RIVALS:
        return [tokens]
    return [tokens // 10, tokens]


def runs(tasks, tools, seeds, tokens):
    """Seed by seed, so that a grid that is cut short still covers every task."""
    found = []
    for seed in seeds:
        for task in tasks:
            for tool in tools:
                own_seed = 0 if tool.startswith("seed") else seed
                found += [Run(task, tool, budget, own_seed) for budget in budgets(tool, tokens)]
    return list(dict.fromkeys(found))
