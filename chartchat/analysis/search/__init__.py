"""Statistical searches over a table. Each `find_candidates` yields once for every test: a candidate, or None."""
