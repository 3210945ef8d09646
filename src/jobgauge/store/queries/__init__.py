"""Searches and sums over many runs."""
