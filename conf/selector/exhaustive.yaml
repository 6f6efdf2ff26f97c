# Exhaustive search: scores every subset, so it finds the true optimum.
_target_: featsweep.ExhaustiveSelector
min_features: null
max_subsets: 2000000
fast: true
fixed_features: null
feature_groups: null
