"""The bundled sample: two years of orders at an invented outdoor-gear shop."""

from pathlib import Path

SALES = Path(__file__).with_name("sales.csv")
