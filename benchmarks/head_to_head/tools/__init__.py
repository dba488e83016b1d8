"""A tool's side of a run. It needs only the standard library, so that it works in every environment.

Each driver has `optimize(job)`, which calls `job.checkpoint` with its seed and with each new best prompt.
"""

import json
import sys
import traceback
from importlib.metadata import version
from urllib.request import Request, urlopen

CALLS_AT_ONCE = 16
PATIENCE = 6 * 3600  # seconds; a call may wait behind other runs, and a retry would be paid for twice
FORMAT_TOKENS = 32  # more output for a tool that wraps its answers in markers
OPTIMIZER_TOKENS = 1024
INPUT = "{text}"  # where a row goes, in the last message of a checkpoint
MARKERS = "Put the answer between <final_answer> and </final_answer>."


class Job:
    """Has tool, budget, seed, instruction, metric, max_tokens and the search rows."""

    def __init__(self, url):
        self._url = url
        self.api = f"{url}/v1"
        self._spent_before = 0
        vars(self).update(self.post("job"))

    def post(self, path, **body):
        request = Request(
            f"{self._url}/{path}", json.dumps(body).encode(), {"Content-Type": "application/json"}
        )
        with urlopen(request, timeout=PATIENCE) as response:
            return json.load(response)

    def grade(self, text, output):
        """The score of an output for a search row, and the grader's feedback."""
        return self.post("grade", text=text, output=output)

    def checkpoint(self, system):
        """The best prompt so far, as a system message with the row as the user's."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": INPUT}]
        self.post("checkpoint", messages=messages, markers=False)

    def capo_checkpoint(self, prompt):
        """The same in promptolution's layout, whose answers stand between markers."""
        system = {"role": "system", "content": "You are a helpful assistant."}
        self.post(
            "checkpoint", messages=[system, {"role": "user", "content": f"{prompt}\n{INPUT}"}], markers=True
        )

    def call_tokens(self):
        """About what a call with the seed prompt takes, if it writes a third of what it may."""
        row = sum(len(each["text"]) for each in self.rows) / len(self.rows)
        return (len(self.instruction) + row) / 3.5 + self.max_tokens / 3 + 15

    def should_stop(self):
        """Asked between steps: whether one more like the last would end further from the budget than now."""
        spent = self.post("spent")
        step, self._spent_before = spent - self._spent_before, spent
        return spent + step / 2 >= self.budget


def serve(optimize, *packages):
    job, failure = Job(sys.argv[1]), None
    try:
        optimize(job)
    except Exception as error:
        traceback.print_exc()
        failure = type(error).__name__  # its message may quote the data
    job.post("finish", failure=failure, versions={name: version(name) for name in packages})
