"""Numbered migrations. An index's format is the number of its latest migration, stored as SQLite's `user_version`."""

import sqlite3
from contextlib import closing
from pathlib import Path

PAGE_BYTES = 1024
MIGRATIONS = {int(path.name[:3]): path for path in sorted(Path(__file__).with_name("migrations").glob("*.sql"))}
FORMAT = max(MIGRATIONS)


def get_format(connection: sqlite3.Connection) -> int:
    """Return the format of the database, or 0 if it is empty."""
    return connection.execute("PRAGMA user_version").fetchone()[0]


def apply_migrations(connection: sqlite3.Connection) -> None:
    """Bring the database to FORMAT, inside the caller's transaction."""
    stored_format = get_format(connection)
    for number, path in MIGRATIONS.items():
        if number > stored_format:
            connection.executescript(f"{path.read_text()}\nPRAGMA user_version = {number};")


def emulate_migrations(connection: sqlite3.Connection) -> None:
    """Make a database of an older format read like one of FORMAT, without writing to it.

    Temporary objects take precedence over stored ones. A missing table becomes an empty temporary table, and a table
    with missing columns becomes a temporary view that supplies their defaults.
    """
    with closing(sqlite3.connect(":memory:", autocommit=True)) as reference:
        apply_migrations(reference)
        tables = reference.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'table'").fetchall()
        for table, definition in tables:
            stored_columns = _get_column_defaults(connection, table)
            missing_columns = [
                f"{default or 'NULL'} AS {column}"
                for column, default in _get_column_defaults(reference, table).items()
                if column not in stored_columns
            ]
            if not stored_columns:
                connection.execute(definition.replace("CREATE TABLE", "CREATE TEMP TABLE", 1))
            elif missing_columns:
                columns = ", ".join(["*", *missing_columns])
                connection.execute(f"CREATE TEMP VIEW {table} AS SELECT {columns} FROM main.{table}")


def _get_column_defaults(connection: sqlite3.Connection, table: str) -> dict[str, str | None]:
    return dict(connection.execute("SELECT name, dflt_value FROM pragma_table_info(?, 'main')", [table]))
