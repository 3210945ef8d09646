"""What the nodes measured. Nothing outside this package reads or writes its tables."""
