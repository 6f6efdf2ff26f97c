"""Selectors that score features by a statistic, with no model."""

from featsweep_algorithms.filters.entropy_tree import EntropyTree
from featsweep_algorithms.filters.information_gain import InformationGain
from featsweep_algorithms.filters.mrmr import MRMR
from featsweep_algorithms.filters.univariate import Univariate

__all__ = ["MRMR", "EntropyTree", "InformationGain", "Univariate"]
