import json
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import world
from bench.ray_nodes import Cluster

SMALL = ("--candidates", 6, "--test-size", 0.6, "--methods", "manual,promise", "--budget-calls", 2000)


@pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed; it is in the extra `ray`")
def test_two_nodes_give_one_machines_tables_though_one_dies(bench, mmlu, server):
    flags = (*mmlu, "--model", server.model, *SMALL, "--concurrency", 4)
    alone, answer = bench(*flags), server.handler
    server.requests.clear()
    with Cluster() as cluster:
        cluster.add()
        cluster.add()
        killed = []

        def handler(body):
            if not killed and len(server.requests) > 30 and cluster.cache(1).exists():
                killed.append(cluster.kill(1))
            return answer(body)

        server.handler = handler
        ray = ("--ray", cluster.address, "--out", "ray", "--json")
        done = world.cli("bench", *flags, *ray)
        assert done.returncode == 0, done.stderr
        assert all((cluster.cache(node) / "answers.sqlite").is_file() for node in (0, 1))
    assert "worker died" in done.stderr
    found = json.loads(done.stdout)
    assert (found["results"], found["tables"]) == (alone["results"], alone["tables"])
    assert Path("ray/prompts.csv").read_bytes() == Path(alone["run_dir"], "prompts.csv").read_bytes()
    assert 0 <= len(server.requests) - found["usage"]["calls"] <= 8


@pytest.mark.skipif(not (find_spec("ray") and find_spec("grpc")), reason="it needs the extra `ray`")
def test_a_client_runs_more_jobs_than_the_cluster_has_cpus(bench, mmlu, server):
    flags = (*mmlu, "--model", server.model, "--methods", "manual", "--limit", 2)
    with Cluster() as cluster:
        cluster.add()
        done = world.cli(
            "bench", *flags, "--ray", cluster.serve_clients(), "--jobs", 2, "--out", "ray", "--json"
        )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["results"] == bench(*flags)["results"]


def test_without_ray_the_message_names_the_extra(bench, mmlu, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "extra `ray`" in bench(*mmlu, "--model", server.model, "--ray", "127.0.0.1:1", status=2)["said"]
