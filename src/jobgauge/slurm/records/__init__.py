"""One record of a Slurm command, as facts of a job."""
