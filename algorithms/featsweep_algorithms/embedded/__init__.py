"""Selectors that read their ranking off a fitted model."""
