"""Offline maps: adds geometry, an outline and a projection to a spec that encodes places or coordinates."""
