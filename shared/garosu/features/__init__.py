"""From pixels to codes."""
