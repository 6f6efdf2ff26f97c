# Any scikit-learn estimator: set estimator._target_ and its parameters.
_target_: ???
