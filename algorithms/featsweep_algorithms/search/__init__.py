"""Wrapper selectors: each search is a short loop over the one subset scorer."""

from featsweep_algorithms.search.base import Search
from featsweep_algorithms.search.exhaustive import ExhaustiveSelector
from featsweep_algorithms.search.lvw import LVW
from featsweep_algorithms.search.sequential import SequentialSelector

__all__ = ["LVW", "ExhaustiveSelector", "Search", "SequentialSelector"]
