# MultiSURF: contrasts each row with the rows that are unusually close to it.
_target_: featsweep.MultiSURF
n_samples: null
device: cpu
