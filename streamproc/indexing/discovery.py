"""Finds the files under the paths that a user gave."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# A file with one of these suffixes is an error if it is not video. Any other file is tried too.
CONTAINER_SUFFIXES = ".3gp .asf .avi .dav .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ts .vob .webm .wmv"
ELEMENTARY_STREAM_SUFFIXES = ".264 .265 .h264 .h265 .hevc .mjpeg .mjpg"
VIDEO_SUFFIXES = frozenset(CONTAINER_SUFFIXES.split() + ELEMENTARY_STREAM_SUFFIXES.split())
ANNOTATED_SUFFIX = ".annotated.mp4"


@dataclass(frozen=True, slots=True)
class InputFile:
    path: Path  # as the user would write it
    relative_path: Path  # from the directory that the user gave
    is_expected_video: bool
    size: int  # bytes


def find_files(roots: Iterable[Path], excluded_directory: Path) -> Iterator[InputFile]:
    """Yield each root that is not a directory, and the files below each directory, sorted by name."""
    visited_directories = {excluded_directory.resolve()}  # symbolic links can form a cycle
    for root in roots:
        if root.is_dir():
            yield from _walk_directory(root, visited_directories)
        else:
            yield InputFile(root, Path(root.name), True, _get_size(root))


def _walk_directory(root: Path, visited_directories: set[Path]) -> Iterator[InputFile]:
    listing_errors: list[OSError] = []
    for directory, subdirectories, names in os.walk(root, onerror=listing_errors.append, followlinks=True):
        visited_directories.add(Path(directory).resolve())
        subdirectories[:] = sorted(
            name for name in subdirectories if Path(directory, name).resolve() not in visited_directories
        )
        for name in sorted(names):
            if not name.endswith(ANNOTATED_SUFFIX):
                path = Path(directory, name)
                is_sidecar = name.startswith("._")  # macOS writes one beside each file on a USB drive
                is_expected_video = path.suffix.lower() in VIDEO_SUFFIXES and not is_sidecar
                yield InputFile(path, path.relative_to(root), is_expected_video, _get_size(path))
    for error in listing_errors:  # opening the directory as a file reports the cause
        yield InputFile(Path(error.filename), Path(), True, 0)


def _get_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # opening the file reports the cause
