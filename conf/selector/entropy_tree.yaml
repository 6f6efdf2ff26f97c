# How near the root an information-gain tree first uses each feature. The tree is saved too.
_target_: featsweep.EntropyTree
