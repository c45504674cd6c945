"""The query model: what a chart shows, and the SQL, labels and wording that derive from it."""
