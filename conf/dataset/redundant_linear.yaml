# A linear target, with noisy copies of the features that make it.
source:
  _target_: featsweep.data.generators.redundant_linear
  n_rows: 300
  n_features: 50
  n_informative: 5
  n_redundant: 5
  noise: 0.5
  regression: false
  seed: null  # the run's seed
