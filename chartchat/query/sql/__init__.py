"""The stages that `compile_query` builds a SELECT from."""
