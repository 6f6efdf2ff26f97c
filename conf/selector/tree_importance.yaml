# How much a random forest relies on each feature.
_target_: featsweep.TreeImportance
importance: impurity  # or permutation, on held-out rows
n_estimators: 100
estimator: null  # another model in place of the forest, by _target_
cv: 3  # for permutation
n_repeats: 3  # for permutation
