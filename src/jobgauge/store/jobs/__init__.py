"""Runs, and what is kept with them."""
