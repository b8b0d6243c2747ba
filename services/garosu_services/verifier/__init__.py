"""Checks shortlisted views by their local codes and geometry."""
