"""What an administrator does to a whole store: back it up, restore, check or move it, and forget a user."""
