"""How often a judge agrees with people on LLMBar's MT-Bench pairs.

python benchmarks/judge.py --data ../shared/data --way score
"""

import argparse
import asyncio
import json
from pathlib import Path

from burnish.core.concurrent import gather
from burnish.core.messages import Message
from burnish.core.rows import Row
from burnish.core.usage import Budget
from burnish.evaluation.stats import mean_interval
from burnish.providers.local.engine import Engine
from burnish.runtime.cache import Cache
from burnish.runtime.gateway import Gateway
from burnish.runtime.journal import Journal
from burnish.runtime.meters import Meter
from burnish.runtime.model import ModelConfig, bind
from burnish.scoring.judge import Asked, Judge
from burnish.task.model_spec import ModelSpec


def ignore(event):
    pass


async def main(data, model, way, limit):
    pairs = json.loads((data / "llmbar/MT-Bench/dataset.json").read_bytes())[:limit]
    spec = ModelSpec(model=model)
    gateway = Gateway(Journal(None), Cache(ignore), Budget(), ignore, concurrency=8)
    bound = bind(ModelConfig("judge", Engine(spec, ignore), spec, 1, 0.0), gateway, Meter())
    judge = Judge(bound, lambda row: Asked((Message("user", row.input),)), form="yes_no")

    async def first_wins(pair):
        row, first, second = Row(0, pair["input"], None, {}), pair["output_1"], pair["output_2"]
        if way == "compare":
            return (await judge.compare(row, first, second)).win
        one, two = [(await judge.score(row, answer)).value for answer in (first, second)]
        return 0.5 if one == two else float(one > two)

    try:
        judged = await gather(first_wins, pairs, 8)
    finally:
        await gateway.close()
    longer = [float(len(pair["output_1"]) > len(pair["output_2"])) for pair in pairs]
    for name, wins in ((way, judged), ("the longer one wins", longer)):
        agreed = [win if pair["label"] == 1 else 1 - win for win, pair in zip(wins, pairs, strict=True)]
        low, high = mean_interval(agreed)
        print(f"{name}: {sum(agreed) / len(agreed):.1%} of {len(agreed)} pairs ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default="local:HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--way", choices=["score", "compare"], default="score")
    parser.add_argument("--limit", type=int)
    asyncio.run(main(**vars(parser.parse_args())))
