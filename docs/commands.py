"""Prints docs/commands.md from the command line's own definitions."""

from typer.main import get_command

from streamproc.cli import app

HEADER = """# Commands

Results go to standard output; progress and errors go to standard error. The exit status is 0 when done, 1 when an
input failed or was read only in part (the rest is kept), and 2 for wrong usage or configuration. Add `--debug`
anywhere to see an error's traceback; `streamproc --version` prints the version.
`make docs/commands.md` writes this page."""


def format_section(name, command):
    if hasattr(command, "commands"):
        return "".join(
            format_section(f"{name} {subcommand_name}".strip(), subcommand)
            for subcommand_name, subcommand in command.commands.items()
        )
    rows = "".join(map(format_row, command.params))
    return f"\n\n## {name}\n\n{command.help}\n\n| Argument | Meaning |\n| --- | --- |{rows}"


def format_row(parameter):
    names = ", ".join(parameter.opts + parameter.secondary_opts)
    value = parameter.metavar or "\\|".join(parameter.type_descriptor.choices or ())
    usage = f"{names} {value}".strip() if names.startswith("-") else value or names.upper()
    if parameter.nargs < 0:
        usage = f"{usage}..." if parameter.required else f"[{usage}]..."
    default = f" Default: {parameter.default}." if parameter.default else ""
    return f"\n| `{usage}` | {parameter.help or ''}{default} |"


if __name__ == "__main__":
    print(HEADER + format_section("", get_command(app)))
