"""Type inference for columns."""
