# @package _global_
# How far each greedy search falls from the true optimum at each size, on Wine.
defaults:
  - override /dataset: wine
  - override /evaluation: holdout

hydra:
  sweeper:
    params:
      selector: sfs,sbs,sffs,sbfs,exhaustive
