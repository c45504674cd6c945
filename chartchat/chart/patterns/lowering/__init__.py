"""Lowers the flat slots of a pattern call to a definition, or to edits of the current one."""
