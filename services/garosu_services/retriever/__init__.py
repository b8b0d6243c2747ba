"""Shortlists views by their global codes."""
