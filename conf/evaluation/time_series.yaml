# Train on earlier rows and test on later ones, in the order of the file.
method: time_series
folds: 5
