"""Selectors that score features by a statistic, with no model."""
