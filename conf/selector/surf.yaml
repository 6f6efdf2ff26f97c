# SURF: contrasts each row with all rows closer than the mean distance.
_target_: featsweep.SURF
n_samples: null
device: cpu
