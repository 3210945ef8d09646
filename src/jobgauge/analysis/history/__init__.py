"""What happened to a job, by Slurm's account."""
