# A statistical test of each feature against the target.
_target_: featsweep.Univariate
test: f  # or chi2, correlation, mutual_information
fdr: null  # a false discovery rate that selected features must pass, such as 0.05
n_neighbors: 3  # for mutual_information
