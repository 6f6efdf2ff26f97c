# Floating forward search: adds features, and takes earlier ones back when that helps.
_target_: featsweep.SequentialSelector
direction: forward
floating: true
step: 1
fast: true
fixed_features: null
feature_groups: null
