# One shuffled split, stratified for classes.
method: holdout
test_size: 0.3
repeats: 1
