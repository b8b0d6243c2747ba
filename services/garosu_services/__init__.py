"""Everything that is a process."""
