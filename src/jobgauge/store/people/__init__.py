"""Users, their credentials, and what they were told."""
