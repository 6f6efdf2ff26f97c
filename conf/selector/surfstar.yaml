# SURF*: SURF, less the same contrast over the farther rows.
_target_: featsweep.SURFstar
n_samples: null
device: cpu
