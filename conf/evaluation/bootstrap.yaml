# Train on rows drawn with replacement; test on those that were not drawn.
method: bootstrap
repeats: 20
