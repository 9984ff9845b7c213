"""The SQLite back end. All SQL is in this package."""
