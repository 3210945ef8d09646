"""Keeps a destination up to date with a live cluster."""
