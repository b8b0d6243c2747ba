"""Photograph a building, and Garosu tells you which one it is."""
