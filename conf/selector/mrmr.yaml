# Minimum redundancy, maximum relevance: informative features that do not repeat each other.
_target_: featsweep.MRMR
criterion: difference  # or quotient
bins: 5  # equally full ranges for a numeric feature
