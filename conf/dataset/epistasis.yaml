# SNP genotypes. A few set the risk together, and none has an effect alone.
source:
  _target_: featsweep.data.generators.epistasis
  n_rows: 800
  n_features: 100
  n_relevant: 2
  heritability: 0.4
  seed: null  # the run's seed
