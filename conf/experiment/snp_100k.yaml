# @package _global_
# Finds two SNPs that matter only together among 100,000. At this width nearest neighbours are
# chosen by noise, so TuRF's default ReliefF loses the pair; MultiSURF* draws on most pairs of rows.
# For your own genotypes, add --data FILE --target COLUMN.
defaults:
  - override /dataset: epistasis
  - override /selector: turf
  - override /selector@selector.selector: multisurfstar
  - override /estimator: tree
  - override /evaluation: none

dataset:
  source:
    n_rows: 3200
    n_features: 100000
selector:
  drop: 0.5
k: 2
