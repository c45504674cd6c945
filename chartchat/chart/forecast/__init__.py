"""Forecasts on a time series chart. They are computed whenever the chart is drawn, so they follow its data."""
