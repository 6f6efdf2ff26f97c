# Floating backward search: removes features, and puts earlier ones back when that helps.
_target_: featsweep.SequentialSelector
direction: backward
floating: true
step: 1
fast: true
fixed_features: null
feature_groups: null
