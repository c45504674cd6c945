"""Parquet snapshots of imported tables."""
