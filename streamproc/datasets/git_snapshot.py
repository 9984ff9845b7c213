"""Reads the files of one commit of a git repository without checking them out."""

import subprocess
from pathlib import Path


class GitSnapshot:
    def __init__(self, directory: Path, commit: str) -> None:
        self._command = ["git", "-C", str(directory)]
        listing = subprocess.check_output([*self._command, "ls-tree", "-r", "-z", commit], text=True)
        entries = (entry.split("\t", 1) for entry in listing.split("\0") if entry)
        self._blobs = {path: metadata.split()[2] for metadata, path in entries}

    def list_files(self, directory: str) -> list[str]:
        """Return the sorted paths under `directory`, at any depth."""
        return sorted(path for path in self._blobs if path.startswith(f"{directory}/"))

    def read_bytes(self, path: str) -> bytes:
        return subprocess.check_output([*self._command, "cat-file", "blob", self._blobs[path]])
