# @package _global_
# Forward search on Wine, on the split of chapter 4 of Raschka's Python Machine Learning.
defaults:
  - override /dataset: wine
  - override /selector: sfs
  - override /estimator: knn
  - override /evaluation: holdout

evaluation:
  inner:
    _target_: sklearn.model_selection.StratifiedKFold
    n_splits: 5
