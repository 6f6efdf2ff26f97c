# Any scikit-learn selector or score function: set selector._target_ and its parameters.
_target_: ???
