"""Measures a database against queries whose answers are known."""
