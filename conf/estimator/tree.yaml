# One decision tree.
classifier: sklearn.tree.DecisionTreeClassifier
regressor: sklearn.tree.DecisionTreeRegressor
max_depth: null
