"""Repairs that need a whole typed column or table: text, sentinel values and continuation rows."""
