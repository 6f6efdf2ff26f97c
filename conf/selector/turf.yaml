# TuRF: refits a Relief selector, dropping the worst features each round. Swap the inner one with
# selector@selector.selector=multisurf, or tune it with selector.selector.n_neighbors=100.
defaults:
  - _self_
  - /selector@selector: relieff

_target_: featsweep.TuRF
drop: 0.25
