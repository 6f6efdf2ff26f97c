# As slurm, for SGE.
defaults:
  - slurm
  - _self_
kind: sge
