# Lasso or L1 logistic weights, with the penalty chosen in inner folds.
_target_: featsweep.L1Selector
penalties: 20  # how many to try, or a list
cv: 5
rule: best  # or one_se: the strongest penalty within a standard error of the best
