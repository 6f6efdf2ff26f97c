# Logistic regression; for regression, ridge. The tight tol gives it a fast scorer.
classifier: sklearn.linear_model.LogisticRegression
regressor: sklearn.linear_model.Ridge
C: 1.0
tol: 1.0e-8
max_iter: 10000
