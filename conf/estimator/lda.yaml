# Linear discriminant analysis; for regression, least squares.
classifier: sklearn.discriminant_analysis.LinearDiscriminantAnalysis
regressor: sklearn.linear_model.LinearRegression
