"""A seeded district whose truth is known."""
