"""Selectors that read their ranking off a fitted model."""

from featsweep_algorithms.embedded.foreign import Foreign
from featsweep_algorithms.embedded.l1 import L1Selector
from featsweep_algorithms.embedded.l2 import L2Selector
from featsweep_algorithms.embedded.rfe import RFE
from featsweep_algorithms.embedded.tree_importance import TreeImportance

__all__ = ["RFE", "Foreign", "L1Selector", "L2Selector", "TreeImportance"]
