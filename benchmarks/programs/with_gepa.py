"""GEPA on a program, through an adapter as its guide describes: each prompt is shown its own step."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gepa
from gepa.core.adapter import EvaluationBatch

from benchmarks.head_to_head.tools import CALLS_AT_ONCE, OPTIMIZER_TOKENS, PATIENCE, serve
from benchmarks.programs.apps import APPS, written

PASSES = 15  # over the validation rows; its FAQ wants a budget of at least this many
FEWEST_VALIDATION_ROWS = 10


class Adapter:
    propose_new_texts = None  # GEPA's own

    def __init__(self, job, app):
        self._job = job
        self._app = app

    def evaluate(self, batch, candidate, capture_traces=False):
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            traces = list(pool.map(lambda row: self._roll_out(candidate, row), batch))
        outputs, scores = [each["output"] for each in traces], [each["score"] for each in traces]
        return EvaluationBatch(outputs, scores, traces if capture_traces else None)

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        return {
            name: [_record(candidate[name], trace) for trace in eval_batch.trajectories]
            for name in components_to_update
        }

    def _roll_out(self, prompts, row):
        steps = []

        def llm(messages, **options):
            response = self._job.post("v1/chat/completions", model="target", messages=messages, **options)
            reply = response["choices"][0]["message"]
            calls = [
                (each["function"]["name"], each["function"]["arguments"]) for each in reply["tool_calls"]
            ]
            steps.append((messages, written(reply["content"], calls)))
            return steps[-1][1]

        output = self._app.run(prompts, row, llm)
        score, feedback = self._job.grade(row["text"], output)
        return {"steps": steps, "output": output, "score": score, "feedback": feedback}


def _record(prompt, trace):
    """The step that has this prompt, and what came of it in the later ones."""
    steps = trace["steps"]
    own = next((place for place, (sent, _) in enumerate(steps) if sent[0]["content"] == prompt), 0)
    later = [
        f"The next step got:\n{sent[-1]['content']}\nIt said: {reply}" for sent, reply in steps[own + 1 :]
    ]
    messages, reply = steps[own]
    feedback = "\n".join([*later, trace["feedback"]])
    return {"Inputs": messages[-1]["content"], "Generated Outputs": reply, "Feedback": feedback}


class Checkpoints:
    def __init__(self, job):
        self._job = job

    def on_valset_evaluated(self, event):
        if event["is_best_program"]:
            self._job.post("checkpoint", prompts=event["candidate"])


def optimize(job):
    app = APPS[job.task](Path(job.data))
    adapter = Adapter(job, app)
    job.post("checkpoint", prompts=app.prompts)
    held = max(FEWEST_VALIDATION_ROWS, int(job.budget / (PASSES * job.row_tokens)))
    endpoint = {"api_base": job.api, "api_key": "none", "timeout": PATIENCE}
    result = gepa.optimize(
        seed_candidate=app.prompts,
        trainset=app.search[held:],
        valset=app.search[:held],
        adapter=adapter,
        reflection_lm="openai/optimizer",
        reflection_lm_kwargs={**endpoint, "max_tokens": OPTIMIZER_TOKENS},
        stop_callbacks=lambda _: job.should_stop(),
        callbacks=[Checkpoints(job)],
        seed=job.seed,
    )
    job.post("checkpoint", prompts=result.best_candidate)


if __name__ == "__main__":
    serve(optimize, "gepa", "litellm")
