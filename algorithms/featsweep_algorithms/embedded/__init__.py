"""Selectors that read their ranking off a fitted model."""

from featsweep_algorithms.embedded.foreign import Foreign

__all__ = ["Foreign"]
