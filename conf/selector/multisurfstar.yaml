# MultiSURF*: MultiSURF, plus the rows that are unusually far.
_target_: featsweep.MultiSURFstar
n_samples: null
device: cpu
