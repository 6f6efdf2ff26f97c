# Least squares; for classes, with a ridge penalty.
classifier: sklearn.linear_model.RidgeClassifier
regressor: sklearn.linear_model.LinearRegression
