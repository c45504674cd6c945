"""Parse a request in English into a chart definition, with no model. docs/requests.md describes the stages."""
