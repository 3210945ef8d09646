"""Asks the Slurm on this host."""
