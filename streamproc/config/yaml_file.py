"""Reads a YAML file that may hold passwords."""

import re
from pathlib import Path
from typing import Any

import yaml

from streamproc.errors import UsageError

MAX_BYTES = 2**20


class _LineError(Exception):
    """Its arguments are the line's index and the cause."""


class TextLoader(yaml.SafeLoader):
    """Leaves values as typed (a camera named `no`, the password `0123`), and refuses a key given twice."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def check_printable(self, data: str) -> None:
        super().check_printable(data)
        if no_break_space := re.search(r"^[^#\n]*\xa0", data, re.MULTILINE):
            raise _LineError(
                data.count("\n", 0, no_break_space.end()), "it has a no-break space, as web pages do; type it again"
            )

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen_keys = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise _LineError(key.start_mark.line, "this key is given twice; keep one")
            seen_keys.add(str(key.value))
        return node


def read_yaml(path: Path) -> Any:
    """Return the file's content. An error gives the line's number and never its text."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path}: a configuration may have at most 1 MiB; check that this is the right file")
        return yaml.load(content, TextLoader)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the configuration's path") from None
    except yaml.reader.ReaderError:
        raise UsageError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply; check that this is the right file") from None
    except yaml.MarkedYAMLError as error:
        line, cause = error.problem_mark.line if error.problem_mark else 0, _describe_problem(error.problem or "")
    except _LineError as line_error:
        line, cause = line_error.args
    raise UsageError(f"{path}, line {line + 1}: {cause}")


def _describe_problem(problem: str) -> str:
    if r"'\t'" in problem:
        return "YAML allows no tabs; use spaces"
    if "'`'" in problem:
        return "it starts with a backtick; remove the ``` lines around pasted text, or put the value in quotes"
    problem = re.sub(r"(,? but (found|got))? ?['\"].*['\"]", "", problem)
    return f"not valid YAML ({problem}); check the indentation, and put single quotes around a value with symbols"
