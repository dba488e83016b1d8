"""A program that logs to MLflow each entry that it reads, as a line of JSON, from standard input.

MLflow is asked what it already has, so that nothing is logged twice. At the end it prints one line: where the
run is, or what went wrong.
"""

import json
import os
import re
import sys
import time
from collections import deque
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

if TYPE_CHECKING:
    from burnish.api.tracking.entries import Entry

_KEY_TAG = "burnish.run"
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


class MlflowWriter:
    def __init__(self) -> None:
        self.links: list[str] = []
        self._client = MlflowClient()
        self._experiment_name = ""
        self._runs: dict[str, str] = {}
        self._texts: set[tuple[str, str, str]] = set()

    def write(self, entry: Entry) -> None:
        client, run = self._client, self._run(entry)
        client.log_batch(
            run,
            metrics=self._new_metrics(run, entry),
            params=[Param(*each) for each in entry["params"].items()],
            tags=[RunTag(*each) for each in entry.get("tags", {}).items()],
        )
        for name, text in entry.get("texts", {}).items():
            if (run, name, text) not in self._texts:
                client.log_text(run, text, name)
                self._texts.add((run, name, text))
        for path in entry.get("files", ()):
            client.log_artifact(run, path)
        for name, text in entry.get("prompts", {}).items():
            self._register(run, name, text)
        if "status" in entry:
            client.set_terminated(run, entry["status"])

    def _run(self, entry: Entry) -> str:
        client, key = self._client, entry["key"]
        if key not in self._runs:
            experiment = self._experiment(entry["task"])
            if found := client.search_runs([experiment], f"tags.`{_KEY_TAG}` = '{key}'"):
                run = found[0].info.run_id
                client.update_run(run, "RUNNING")
            else:
                run = client.create_run(experiment, tags={_KEY_TAG: key}, run_name=entry["model"]).info.run_id
            self._runs[key] = run
            address = client.tracking_uri.rstrip("/")
            is_web = address.startswith("http")
            self.links.append(f"{address}/#/experiments/{experiment}/runs/{run}" if is_web else f"run {run}")
        return self._runs[key]

    def _experiment(self, task: str) -> str:
        """The one that the user chose in MLflow's own way, or else one named after the task."""
        client, name = self._client, os.environ.get("MLFLOW_EXPERIMENT_NAME")
        if not name and (chosen := os.environ.get("MLFLOW_EXPERIMENT_ID")):
            self._experiment_name = client.get_experiment(chosen).name
            return chosen
        self._experiment_name = name or task
        found = client.get_experiment_by_name(self._experiment_name)
        return str(found.experiment_id if found else client.create_experiment(self._experiment_name))

    def _new_metrics(self, run: str, entry: Entry) -> list[Metric]:
        metrics, now = [], round(time.time() * 1000)
        for name, value in entry.get("metrics", {}).items():
            logged = [(each.step, each.value) for each in self._client.get_metric_history(run, name)]
            if (entry["step"], value) not in logged:
                metrics.append(Metric(name, value, now, entry["step"]))
        return metrics

    def _register(self, run: str, name: str, text: str) -> None:
        """As a new version, unless some version already has this text."""
        client = self._client
        name = re.sub(r"[^\w.]+", "-", f"{self._experiment_name}.{name}", flags=re.ASCII).strip("-.")
        versions = client.search_prompt_versions(name) if client.get_prompt(name) else ()
        version = next((each for each in versions if each.template == text), None)
        version = version or client.register_prompt(name, text, f"From burnish, in run {run}")
        client.link_prompt_version_to_run(run, version)


def main() -> int:
    writer, waiting, trouble = None, deque["Entry"](), ""
    with redirect_stdout(sys.stderr):  # MLflow prints links of its own
        for line in sys.stdin:
            waiting.append(json.loads(line))
            if trouble and "status" not in waiting[-1]:
                continue  # a server that failed is tried again at the end, and gets all that it missed
            try:
                writer = writer or MlflowWriter()
                while waiting:
                    writer.write(waiting[0])
                    waiting.popleft()
                trouble = ""
            except Exception as error:
                trouble = _cause(error)
    links = " ".join(writer.links if writer else ())
    print(_CREDENTIALS.sub("", trouble or f"Logged to MLflow: {links}"))
    return bool(trouble)


def _cause(error: BaseException) -> str:
    """The innermost error says what happened, and those around it only who passed it on."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return " ".join(str(error).split())[:300] or type(error).__name__


if __name__ == "__main__":
    sys.exit(main())
