# Gaussian naive Bayes; for regression, Bayesian ridge.
classifier: sklearn.naive_bayes.GaussianNB
regressor: sklearn.linear_model.BayesianRidge
