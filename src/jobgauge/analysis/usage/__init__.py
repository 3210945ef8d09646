"""What a job was given and what it used, and why a figure is unknown."""
