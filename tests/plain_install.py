"""A labelled and a judged job, through a burnish that was installed with no extra. `.ci/run` runs this.

The models are scripted, but the sentence encoder is the real one.
"""

import json
import os
import tempfile
from importlib.util import find_spec

import world
from server import Server


def optimize(server, *arguments):
    done = world.cli("optimize", *arguments, "--model", server.model, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


if __name__ == "__main__":
    assert not find_spec("torch"), "this environment has an extra"
    with tempfile.TemporaryDirectory() as folder, Server(world.handler) as server:
        os.chdir(folder)
        os.environ.update(BURNISH_CACHE_DIR=folder, XDG_STATE_HOME=folder, XDG_CONFIG_HOME=folder)
        labelled = optimize(server, "--prompt", world.SEED, "--data", world.write_rows())
        assert labelled["verdict"] == "better", labelled

        assert world.cli("init", "stories", "--example", "stories").returncode == 0
        judged = optimize(server, "stories/task.yaml")
        assert judged["test"]["rows"] and judged["entropy"]["after"] > 0, judged
    print("The plain install ran a labelled and a judged job.")
