"""Fits the frozen tables."""
