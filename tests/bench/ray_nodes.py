"""A real Ray cluster on loopback, whose nodes have one CPU and an answer cache each."""

import os
import secrets
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

LOOPBACK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray swaps 127.0.0.1 for the machine's outward address
    "RAY_worker_niceness": "0",  # or on a busy machine the workers wait for everything else
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}
_QUICK = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}  # to notice a dead node


class Cluster(ExitStack):
    def __enter__(self):
        # A short path, for the sockets in it.
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="ray", dir="/tmp")))
        # Where this file is missing, Ray asks the clouds' metadata servers, even with usage reporting off.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.enter_context(
            patch.dict(os.environ, LOOPBACK, HOME=str(self.folder), RAY_TMPDIR=str(self.folder))
        )
        from ray import cluster_utils

        self._ray, self._nodes = cluster_utils.Cluster(), []
        self.callback(self._ray.shutdown)
        self.callback(lambda: [self.kill(number) for number in reversed(range(len(self._nodes)))])
        return self

    @property
    def address(self):
        return self._ray.address

    def add(self):
        """Start a node. The first is the head."""
        own = {} if self._nodes else {"_system_config": _QUICK, "include_dashboard": False}
        with patch.dict(os.environ, BURNISH_CACHE_DIR=str(self.cache(len(self._nodes)))):
            self._nodes.append(self._ray.add_node(node_ip_address="127.0.0.1", **own))

    def serve_clients(self):
        """Start the server that a `ray://` address stands for, and give that address."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [sys.executable, "-m", "ray.util.client.server", "--mode=legacy", "--host=127.0.0.1"]
        process = self.enter_context(
            subprocess.Popen([*command, f"--port={port}", f"--address={self.address}"])
        )
        self.callback(process.kill)
        return f"ray://127.0.0.1:{port}"

    def cache(self, number):
        return self.folder / f"cache{number}"

    def kill(self, number):
        """With no warning, and with all that it started, as a power cut would."""
        import psutil  # Ray brings its own

        if (node := self._nodes[number]) in self._ray.list_all_nodes():
            started = psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True)
            self._ray.remove_node(node, allow_graceful=False)
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
