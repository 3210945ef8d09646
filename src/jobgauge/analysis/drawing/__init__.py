"""The data behind a report's charts."""
