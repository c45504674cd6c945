"""Complete a parse into a chart definition, as a new query or as edits of the current one."""
