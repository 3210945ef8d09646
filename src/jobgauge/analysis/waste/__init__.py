"""Wasted hours: of a run, right now, and ranked."""
