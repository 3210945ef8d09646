"""How background work runs: in which process, on which server, and how much of it."""
