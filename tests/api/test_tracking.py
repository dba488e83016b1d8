"""`track="mlflow"`, against MLflow's own server on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import requests
import world
from server import Server, error

import burnish
from burnish.api import tracking
from burnish.core.events import Notice

# `mlflow server` needs the whole of MLflow. This serves the same application with what mlflow-skinny has.
SERVE = """
from mlflow.server import app
from werkzeug.serving import make_server
server = make_server("127.0.0.1", 0, app, threaded=True)
print(server.port, flush=True)
server.serve_forever()
"""


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    """A function that calls the server's REST API."""
    settings = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "_MLFLOW_SERVER_FILE_STORE": f"sqlite:///{tmp_path}/mlflow.db",
        "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
        "_MLFLOW_SERVER_ARTIFACT_DESTINATION": str(tmp_path / "artifacts"),
    }
    with subprocess.Popen(
        [sys.executable, "-c", SERVE], env=os.environ | settings, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = f"http://127.0.0.1:{int(server.stdout.readline())}"
            monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
            monkeypatch.setattr(tracking, "_PATIENCE", 300)  # whatever the machine's speed

            def call(path, method="GET", **fields):
                place = "params" if method == "GET" else "json"
                return requests.request(method, f"{address}/api/2.0/mlflow/{path}", **{place: fields}).json()

            call("experiments/get", experiment_id=0)  # which makes its tables
            yield call
        finally:
            server.kill()


def optimize(model, notices, **settings):
    def listen(event):
        if isinstance(event, Notice):
            notices.append(event.text)

    data = world.write_rows("parity.csv", world.rows(150))
    settings = {"budget_calls": 700, "out": "run", "track": "mlflow", "on_event": listen} | settings
    return burnish.optimize(world.SEED, data, model=model, **settings)


def test_a_run_is_logged_once_however_often_it_is_resumed(mlflow, tmp_path, capfd):
    notices = []
    with Server(
        lambda body: error(401) if len(server.requests) == stop_at else world.handler(body)
    ) as server:
        stop_at = 350
        with pytest.raises(burnish.RunStopped):
            optimize({"model": server.model, "extra": {"token": "s3cret"}}, notices, concurrency=1, seed=3)
        stop_at = None
        result = burnish.resume("run")
    burnish.resume("run", track="mlflow", on_event=lambda notice: notices.append(notice.text))
    assert capfd.readouterr().out == ""

    experiment = mlflow("experiments/get-by-name", experiment_name="parity")["experiment"]["experiment_id"]
    [run] = mlflow("runs/search", "POST", experiment_ids=[experiment])["runs"]
    run_id, logged = run["info"]["run_id"], run["data"]
    assert (run["info"]["status"], run["info"]["run_name"]) == ("FINISHED", "m")
    assert notices[-1].endswith(f"/#/experiments/{experiment}/runs/{run_id}")
    assert {"key": "seed", "value": "3"} in logged["params"]
    assert {"key": "verdict", "value": "better"} in logged["tags"]
    assert "s3cret" not in str(run)

    def history(name):
        points = mlflow("metrics/get-history", run_id=run_id, metric_key=name)["metrics"]
        return sorted((each["step"], each["value"]) for each in points)

    assert history("search_score") == sorted({(each.number, each.score) for each in result.details.rounds})
    assert history("test_gain") == [(1, result.test.gain)]
    [files] = (tmp_path / "artifacts").glob(f"*/{run_id}/artifacts")
    for name in ("prompt.txt", "report.html"):
        assert (files / name).read_bytes() == Path("run", name).read_bytes()
    assert (files / "original.txt").read_text() == world.SEED

    assert "error_code" in mlflow("model-versions/get", name="parity.user", version=2)
    tags = mlflow("model-versions/get", name="parity.user", version=1)["model_version"]["tags"]
    assert {"key": "mlflow.prompt.text", "value": result.prompt} in tags


@pytest.mark.parametrize(("silent", "cause"), [(False, "refused"), (True, "not done after 0.5 seconds")])
def test_a_tracker_that_is_down_or_silent_does_not_stop_a_run(monkeypatch, silent, cause):
    notices = []
    with socket.socket() as tracker:
        tracker.bind(("127.0.0.1", 0))
        if silent:
            tracker.listen()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:s3cret@127.0.0.1:{tracker.getsockname()[1]}")
        monkeypatch.setattr(tracking, "_PATIENCE", 0.5 if silent else 300)
        assert optimize(world.function(), notices).verdict == "better"
    assert cause in notices[-1] and "s3cret" not in notices[-1]
    assert notices[-1].endswith("burnish resume run --track mlflow")


def test_a_tracker_with_no_address_is_refused_before_any_call(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with pytest.raises(burnish.InputError, match="Set MLFLOW_TRACKING_URI"):
        optimize(world.function(), [])
    assert not Path("run").exists()
