# Histogram gradient boosting.
classifier: sklearn.ensemble.HistGradientBoostingClassifier
regressor: sklearn.ensemble.HistGradientBoostingRegressor
max_iter: 100
learning_rate: 0.1
