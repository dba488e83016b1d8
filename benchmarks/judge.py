"""How often a judge agrees with people, and how much `align` adds.

python benchmarks/judge.py llmbar --data DIR
python benchmarks/judge.py begin --data DIR --out FOLDER

Replies are cached, so a run that was stopped goes on where it was. Rows come in a fixed random order, and
`--limit` takes the first of them.
"""

import argparse
import asyncio
import json
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import burnish
from burnish.core.concurrent import gather
from burnish.core.events import Leader, Notice, Stage
from burnish.core.messages import Message
from burnish.core.rows import Row
from burnish.core.usage import Budget
from burnish.run.models import ModelResolver
from burnish.runtime.cache import Cache
from burnish.runtime.gateway import Gateway
from burnish.runtime.journal import Journal
from burnish.runtime.meters import Meter
from burnish.runtime.model import bind
from burnish.scoring.judge import Asked, Judge, first_form
from burnish.scoring.judge.check import in_token_form
from burnish.scoring.judge.standard import Standard
from burnish.task.model_names import DEFAULT_MODEL
from burnish.task.settings import Settings

GROUNDED = "Reply to the message, using only what the text says.\nText: {knowledge}\nMessage: {message}"
RATINGS = 100


def tell(event):
    if isinstance(event, Notice | Stage | Leader):
        print(event, flush=True)


def open_judge(options):
    config = ModelResolver(Settings(), tell).judge(options.model, {})
    gateway = Gateway(Journal(None), Cache(tell), Budget(), tell, concurrency=8)
    return Judge(
        model=bind(config, gateway, Meter()),
        request=lambda row: Asked((Message("user", row.input),)),
        form=first_form(config, options.form),
    )


def as_row(request):
    return Row(0, request, None, {})


def with_interval(groups, statistic):
    """The statistic of all the groups' items, with a 95% interval from resampling whole groups."""
    draws = random.Random(0)
    resampled = [statistic(np.concatenate(draws.choices(groups, k=len(groups)))) for _ in range(2000)]
    low, high = 100 * np.nanquantile(resampled, [0.025, 0.975])
    return f"{100 * statistic(np.concatenate(groups)):.1f} ({low:.1f} to {high:.1f})"


async def llmbar(judge, options):
    """Pairs share questions, so questions are what is sampled."""
    by_question = defaultdict(list)
    for pair in json.loads((options.data / "llmbar/MT-Bench/dataset.json").read_bytes()):
        answers = pair["output_1"], pair["output_2"]
        by_question[pair["input"]].append((answers, pair["label"] == 1))
    questions = sorted(by_question)
    random.Random(0).shuffle(questions)
    if judge.form != "written" and options.form in (None, "token"):  # as a run chooses its scale
        judge = await in_token_form(
            judge, [(as_row(each), by_question[each][0][0][0]) for each in questions[:4]]
        )

    async def first_wins(row, first, second):
        if options.way == "compare":
            win = (await judge.compare(row, first, second)).win
            return 0.5 if win is None else win
        one, two = [(await judge.score(row, answer)).value for answer in (first, second)]
        return 0.5 if one == two or None in (one, two) else float(one > two)

    groups = []
    for question in questions[: options.limit]:
        agreed = []
        for (first, second), first_won in by_question[question]:
            wins = await first_wins(as_row(question), first, second), float(len(first) > len(second))
            agreed.append([win if first_won else 1 - win for win in wins])
        groups.append(np.array(agreed))
        print(f"{len(groups)} questions done", flush=True)
    print(f"{sum(map(len, groups))} pairs, on {len(groups)} questions; form {judge.form}")
    print("The judge:", with_interval(groups, lambda items: items[:, 0].mean()))
    print("The longer answer:", with_interval(groups, lambda items: items[:, 1].mean()))


async def begin(judge, options):
    """Align on 100 ratings. Then try the finalist on other rows, of other texts than those 100."""
    rows = [json.loads(line) for line in (options.data / "begin/wow.jsonl").read_bytes().splitlines()]
    for row in rows:
        row["supported"] = row.pop("begin_label") == "Fully attributable"
    random.Random(0).shuffle(rows)
    found = await burnish.align_async(
        GROUNDED,
        rows[:RATINGS],
        reply="response",
        rating="supported",
        judge=options.model,
        judge_form=judge.form,
        optimizer=options.optimizer,
        budget_calls=options.budget_calls,
        out=options.out,
        on_event=tell,
    )
    print(json.dumps(found.summary(), indent=2), flush=True)

    seen = {row["knowledge"] for row in rows[:RATINGS]}
    others = [row for row in rows[RATINGS:] if row["knowledge"] not in seen][: options.limit]

    async def agrees(rubric):
        async def on(row):
            score = await by_rubric.score(as_row(GROUNDED.format(**row)), row["response"])
            return score.value is not None and (score.value >= 0.5) == row["supported"]

        by_rubric = replace(judge, standard=Standard(rubric=rubric))
        return await gather(on, others, 8)

    groups = defaultdict(list)
    for row, before, after in zip(others, await agrees(None), await agrees(found.candidate), strict=True):
        groups[row["knowledge"]].append([row["supported"], before, after])

    def balanced(items, column):
        return np.mean([items[items[:, 0] == label, column].mean() for label in (True, False)])

    texts = list(map(np.array, groups.values()))
    print(f"Balanced accuracy on {len(others)} other rows")
    print("Before:", with_interval(texts, lambda items: balanced(items, 1)))
    print("After:", with_interval(texts, lambda items: balanced(items, 2)))
    print("Gain:", with_interval(texts, lambda items: balanced(items, 2) - balanced(items, 1)))


async def main(options):
    judge = open_judge(options)
    try:
        await {"llmbar": llmbar, "begin": begin}[options.name](judge, options)
    finally:
        await judge.model.gateway.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["llmbar", "begin"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--form", choices=["written", "token", "yes_no", "rating"])
    parser.add_argument("--limit", type=int, help="Questions of llmbar, or other rows of begin.")
    parser.add_argument("--way", choices=["score", "compare"], default="score", help="For llmbar.")
    parser.add_argument("--out", help="For begin: align's folder.")
    parser.add_argument("--optimizer", help="For begin.")
    parser.add_argument("--budget-calls", type=int, default=500, help="For begin.")
    asyncio.run(main(parser.parse_args()))
