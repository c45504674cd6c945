"""Column and table semantics, inferred from names, units and a sample of values. See docs/analysis.md."""
