# Shuffled outer folds, stratified for classes.
method: cv
folds: 5
repeats: 1
