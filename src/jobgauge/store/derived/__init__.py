"""What background work makes of a run: its summary, its own series and its prepared page."""
