"""A database as a log of entries, and the copies that follow it."""
