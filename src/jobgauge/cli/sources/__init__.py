"""Where a command gets its jobs: Slurm, files, archives or a server."""
