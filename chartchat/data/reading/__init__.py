"""Import files and frames as typed Parquet snapshots. The stages are formats, layout, totals, inference and
snapshots.
"""
