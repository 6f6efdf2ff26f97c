# @package _global_
# L1 and L2 coefficient paths on two linear problems. With 4 of the 20 features in the target, L1
# sets most weights to zero; with all 20 in it, none.
defaults:
  - override /dataset: redundant_linear
  - override /estimator: linear

dataset:
  source:
    n_features: 20
    n_redundant: 0
    noise: 0.3
    regression: true

hydra:
  sweeper:
    params:
      dataset.source.n_informative: 4,20
      selector: l1,l2
