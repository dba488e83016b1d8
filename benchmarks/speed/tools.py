"""One tool scores one prompt, in its own environment: python -m benchmarks.speed.tools TOOL ADDRESS ROWS

Each function sets its tool up, and gives back a function from rows to their mean score.
"""

import json
import os
import sys

from benchmarks.speed import inputs
from benchmarks.speed.server import calls_answered
from benchmarks.speed.timing import fresh, timed

AT_ONCE = 64


def burnish_eval(url):
    from burnish import evaluate

    return lambda rows: evaluate(inputs.PROMPT, rows, model=f"m@{url}", concurrency=AT_ONCE).score


def burnish_optimize(url):
    """Only a search has its journal on disk. Its proposals, verdict and report are all in the time."""
    from burnish import optimize

    def score(rows):
        settings = {"concurrency": AT_ONCE, "budget_calls": len(rows), "out": fresh() / "run"}
        return optimize(inputs.PROMPT, rows, model=f"m@{url}", **settings).test.original

    return score


def dspy(url):
    import dspy

    model = dspy.LM("openai/m", api_base=url, api_key="none", cache=False, model_type="chat")
    dspy.configure(lm=model, adapter=dspy.ChatAdapter())
    program = dspy.Predict(dspy.Signature("text -> answer", inputs.INSTRUCTION))

    def score(rows):
        evaluate = dspy.Evaluate(
            devset=[dspy.Example(**row).with_inputs("text") for row in rows],
            metric=lambda row, prediction: row.answer == prediction.answer,
            num_threads=AT_ONCE,
        )
        return evaluate(program).score / 100

    return score


def promptolution(url):
    import pandas as pd
    from promptolution.llms import APILLM
    from promptolution.predictors import MarkerBasedPredictor
    from promptolution.tasks import ClassificationTask
    from promptolution.utils.prompt import Prompt

    predictor = MarkerBasedPredictor(APILLM(url, "m", "none", max_concurrent_calls=AT_ONCE))
    prompt = Prompt(f"{inputs.INSTRUCTION} Put it between <final_answer> and </final_answer>.")

    def score(rows):
        task = ClassificationTask(
            pd.DataFrame(rows), x_column="text", y_column="answer", eval_strategy="full"
        )
        return float(task.evaluate(prompt, predictor).agg_scores[0])

    return score


def inspect_ai(url):
    os.environ |= {"SPEED_BASE_URL": url, "SPEED_API_KEY": "none"}
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import match
    from inspect_ai.solver import generate

    unwatched = {"display": "none", "log_realtime": False, "ctl_server": False}

    def score(rows):
        samples = [Sample(inputs.PROMPT.format(**row), target=row["answer"]) for row in rows]
        task = Task(samples, solver=generate(), scorer=match())
        [log] = eval(task, "openai-api/speed/m", max_connections=AT_ONCE, **unwatched)
        return log.results.scores[0].metrics["accuracy"].value

    return score


TOOLS = {tool.__name__: tool for tool in (burnish_eval, burnish_optimize, dspy, promptolution, inspect_ai)}


def main(tool, address, count):
    fresh()
    score, rows = TOOLS[tool](f"{address}/0/v1"), list(inputs.rows(int(count)))
    score(list(inputs.rows(2 * AT_ONCE, first=len(rows))))  # so that late imports are not in the time
    before = calls_answered(address)
    took, mean = timed(score, rows)
    calls = calls_answered(address) - before
    print(json.dumps({"calls": calls, "seconds": took.seconds, "cpu": took.cpu, "score": mean}))


if __name__ == "__main__":
    main(*sys.argv[1:])
