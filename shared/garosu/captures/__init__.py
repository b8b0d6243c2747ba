"""Photos and panoramas: reading them, their tables and their poses."""
