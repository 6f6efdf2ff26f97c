# @package _global_
# Backward search on Wine, as in chapter 4 of Raschka's Python Machine Learning.
defaults:
  - override /dataset: wine
  - override /selector: sbs
  - override /estimator: knn
  - override /evaluation: holdout

evaluation:
  inner:
    _target_: sklearn.model_selection.ShuffleSplit
    n_splits: 1
    test_size: 0.25
    random_state: 1
