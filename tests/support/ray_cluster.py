"""A Ray cluster of two nodes with one CPU each, on loopback."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace


@contextmanager
def start_two_nodes():
    """Yield the `address`, the `env` for a command that joins the cluster, and `kill_second_node()`."""
    with ExitStack() as stack:
        # Not under tmp_path: the path of Ray's sockets would be too long.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        # Without this file Ray's head contacts the cloud metadata services, even with usage reporting off.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        env = os.environ | {
            "HOME": str(home),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": str(home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which means loopback, on any system
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        cluster_process = stack.enter_context(
            subprocess.Popen([sys.executable, "-u", "-P", __file__], env=env, **pipes)
        )
        stack.callback(cluster_process.stdin.close)
        address = next(line.split()[1] for line in cluster_process.stdout if line.startswith("address "))

        def kill_second_node():
            print(file=cluster_process.stdin)
            next(line for line in cluster_process.stdout if line == "killed\n")

        yield SimpleNamespace(address=address, env=env, kill_second_node=kill_second_node)


def run_cluster():
    """Run in a separate process, because Ray reads its environment on import. Exits when standard input closes."""
    from ray.cluster_utils import Cluster

    node_options = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100_000_000, "dashboard_agent_listen_port": 0}
    cluster = Cluster(initialize_head=True, head_node_args=node_options | {"include_dashboard": False})
    second_node = cluster.add_node(**node_options)
    print("address", cluster.address)
    for _ in sys.stdin:
        cluster.remove_node(second_node, allow_graceful=False)
        print("killed")
    cluster.shutdown()


if __name__ == "__main__":
    run_cluster()
