# Local-valued Relief: all rows count, with weights that fade with distance.
_target_: featsweep.LocalValuedRelief
bandwidth: 0.5
weighting: row
n_samples: null
device: cpu
