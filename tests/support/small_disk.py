"""A real, small file system that can be filled or made read-only: a tmpfs in a mount namespace of its own."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class SmallDisk:
    mount_point: Path  # inside the namespace
    pid: int  # of the process that keeps the namespace alive

    @property
    def path(self):
        """The disk as seen from outside. SQLite resolves this path to another, so commands must use `run`."""
        return Path(f"/proc/{self.pid}/root{self.mount_point}")

    def run(self, *command):
        """Run a command inside the namespace, and return the completed process."""
        prefix = [
            "nsenter",
            f"--target={self.pid}",
            "--user",
            "--mount",
            "--preserve-credentials",
            f"--wd={Path.cwd()}",
        ]
        return subprocess.run([*prefix, *map(str, command)], capture_output=True, text=True, timeout=600)

    def fill(self):
        with suppress(OSError), (self.path / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))
        assert self.get_free_bytes() == 0

    def make_read_only(self):
        self.run("mount", "-o", "remount,bind,ro", self.mount_point).check_returncode()

    def get_free_bytes(self):
        status = os.statvfs(self.path)
        return status.f_bavail * status.f_frsize


@contextmanager
def mount_small_disk(mount_point, size_bytes):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("`unshare` is absent, or cannot create a user namespace")
    mount_point.mkdir()
    script = 'mount -t tmpfs -o size="$1" tmpfs "$0" && echo mounted && cat'
    command = ["unshare", "-rm", "sh", "-c", script, mount_point, str(size_bytes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "mounted\n"
        yield SmallDisk(mount_point, process.pid)
