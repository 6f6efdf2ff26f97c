# As slurm, for LSF.
defaults:
  - slurm
  - _self_
kind: lsf
walltime: "01:00"  # hours and minutes
