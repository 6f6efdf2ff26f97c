# As slurm, for PBS.
defaults:
  - slurm
  - _self_
kind: pbs
