"""The Python API for cases. In each function, `db` is the index directory, and `config` a YAML file that names it."""

from collections.abc import Callable, Iterable
from pathlib import Path

from streamproc.cases import operations
from streamproc.config.loader import StrPath
from streamproc.store import open_store
from streamproc_retrieval.case_records import Case, CaseSummary


def add_to_case(
    name: str,
    ids: str | Iterable[str] = (),
    *,
    note: str | None = None,
    db: StrPath | None = None,
    config: StrPath | None = None,
) -> Case:
    """Add tracks to a case, creating it if needed. `note` replaces their notes or, without `ids`, the case's."""
    with open_store(db, config=config) as store:
        return operations.add_to_case(store, name, _to_list(ids), note=note)


def remove_from_case(
    name: str, ids: str | Iterable[str], *, db: StrPath | None = None, config: StrPath | None = None
) -> Case:
    """Remove tracks and their notes from a case. The tracks stay in the index."""
    with open_store(db, config=config) as store:
        return operations.remove_from_case(store, name, _to_list(ids))


def delete_case(name: str, *, db: StrPath | None = None, config: StrPath | None = None) -> None:
    """Delete a case and its notes. Its tracks stay in the index."""
    with open_store(db, config=config) as store:
        operations.delete_case(store, name)


def get_case(name: str, *, db: StrPath | None = None, config: StrPath | None = None) -> Case:
    """Return a case with its tracks in time order."""
    with open_store(db, config=config) as store:
        return operations.get_case(store, name)


def list_cases(*, db: StrPath | None = None, config: StrPath | None = None) -> list[CaseSummary]:
    """Return all cases, newest first."""
    with open_store(db, config=config) as store:
        return operations.list_cases(store)


def report_case(
    name: str,
    out: StrPath,
    *,
    db: StrPath | None = None,
    config: StrPath | None = None,
    on_progress: Callable[[int, int], object] | None = None,
) -> Path:
    """Write a case's report, and return its path.

    Args:
        out: A new or empty directory, or a new file whose name ends in .zip.
        on_progress: Called with the number of exported tracks and the number of all.
    """
    from streamproc.cases.report import write_report

    with open_store(db, config=config) as store:
        write_report(store, name, Path(out), on_progress)
    return Path(out)


def _to_list(ids: str | Iterable[str]) -> list[str]:
    return [ids] if isinstance(ids, str) else list(ids)
