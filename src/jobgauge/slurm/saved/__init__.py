"""Jobs from files and pasted text, whatever Slurm command or page they came from."""
