# Ridge weights, with the penalty chosen by leave-one-out error.
_target_: featsweep.L2Selector
penalties: 20  # how many to try, or a list
