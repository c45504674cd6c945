"""Layout detection: titles, headers and the table body."""
