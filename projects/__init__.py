"""The SQLite store of numbered projects."""
