"""Readers that turn each file format into rows of cells."""
