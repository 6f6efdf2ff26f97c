# Sequential backward search: removes the feature that the estimator misses least.
_target_: featsweep.SequentialSelector
direction: backward
floating: false
step: 1
fast: true
fixed_features: null
feature_groups: null
