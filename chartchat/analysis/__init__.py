"""Explore, explain, forecast, decide and report. See docs/analysis.md."""
