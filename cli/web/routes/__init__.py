"""The JSON API under `api/`, one module for each part of the page. Each has a `ROUTES` list."""
