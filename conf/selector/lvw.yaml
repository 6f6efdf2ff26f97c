# Las Vegas Wrapper: draws random subsets until none improves on the best for a while.
_target_: featsweep.LVW
patience: 100
time_limit: null
max_draws: null
fast: true
fixed_features: null
feature_groups: null
