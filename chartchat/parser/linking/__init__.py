"""Link spans of a request to the columns and cell values of a source."""
