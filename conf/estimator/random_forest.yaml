# A random forest.
classifier: sklearn.ensemble.RandomForestClassifier
regressor: sklearn.ensemble.RandomForestRegressor
n_estimators: 100
max_depth: null
