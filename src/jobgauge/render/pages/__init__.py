"""The words and shapes that only pages show."""
