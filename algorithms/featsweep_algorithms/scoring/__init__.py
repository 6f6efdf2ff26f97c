"""Turns subsets of features into fold scores."""

from featsweep_algorithms.scoring.scorer import Scores, SubsetScorer
from featsweep_algorithms.scoring.subsets import Subsets

__all__ = ["Scores", "SubsetScorer", "Subsets"]
