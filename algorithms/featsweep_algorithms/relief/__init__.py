"""The Relief family."""

from featsweep_algorithms.relief.selectors import ReliefF

__all__ = ["ReliefF"]
