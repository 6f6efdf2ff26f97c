# Random bits. The class is the parity of a few of them.
source:
  _target_: featsweep.data.generators.xor
  n_rows: 400
  n_features: 20
  n_relevant: 2
  flip: 0.0
  seed: null  # the run's seed
