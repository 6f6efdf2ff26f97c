# ReliefF: contrasts each row with its nearest rows of every class (RReliefF for regression).
_target_: featsweep.ReliefF
n_neighbors: 10
n_samples: null
device: cpu
