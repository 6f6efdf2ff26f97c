# Random bits. The address bits say which other bit is the class.
source:
  _target_: featsweep.data.generators.multiplexer
  n_rows: 500
  n_features: 20
  address_bits: 2
  flip: 0.0
  seed: null  # the run's seed
