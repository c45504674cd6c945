"""The Typer commands, one module for each group."""
