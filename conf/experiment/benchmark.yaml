# @package _global_
# Every family of selectors, on the bundled data sets and on data with known relevant features.
max_k: 20

hydra:
  sweeper:
    params:
      dataset: iris,wine,breast_cancer,diabetes,digits,xor,multiplexer,epistasis,redundant_linear
      selector: relieff,multisurf,turf,sfs,sbs,lvw,information_gain,univariate,mrmr,l1,tree_importance,rfe
