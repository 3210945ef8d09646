"""How Slurm spells single values: times, sizes, hosts and resources."""
