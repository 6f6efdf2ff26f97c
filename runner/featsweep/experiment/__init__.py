"""From jobs to results: folds, selection and held-out scores."""
