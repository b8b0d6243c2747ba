"""From codes to a building."""
