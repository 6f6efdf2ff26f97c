# Sequential forward search: adds the feature that helps the estimator most.
_target_: featsweep.SequentialSelector
direction: forward
floating: false
step: 1
fast: true
fixed_features: null
feature_groups: null
