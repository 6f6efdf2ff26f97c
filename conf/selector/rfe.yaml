# Recursive feature elimination: refit a model, dropping the features that it weighs least.
_target_: featsweep.RFE
estimator: null  # logistic or ridge regression; or another model, by _target_
step: auto  # a quarter at a time down to 30 features, then one; or a count or a fraction
