"""The stages of a turn: plan, execute, check and review."""
