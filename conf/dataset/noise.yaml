# Pure noise: an honest held-out score is at chance.
source:
  _target_: featsweep.data.generators.noise
  n_rows: 100
  n_features: 2000
  seed: null  # the run's seed
