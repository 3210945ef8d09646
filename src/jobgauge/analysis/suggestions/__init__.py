"""The request for next time: one module for each change to it."""
