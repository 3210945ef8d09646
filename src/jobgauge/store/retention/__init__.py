"""Thins and deletes by age."""
