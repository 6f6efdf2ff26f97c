"""Finds out, before any work, why a job cannot run on its data."""

import warnings

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import check_scoring

from featsweep.errors import explain
from featsweep.experiment.job import Job
from featsweep_algorithms.core.encoding import one_hot, standardised
from featsweep_algorithms.core.errors import InputError


def refusal_of(job: Job) -> str | None:
    table, target = job.data.table, job.data.target
    try:
        if job.prefilter:
            job.prefilter.check(table, target)
            # Which features will pass is not known yet, so these stand in for them.
            if getattr(job.selector, "fixed_features", None) is None:
                table = table.take(columns=range(job.width))
        job.selector.check(table, target)
    except InputError as error:
        return str(error)
    return None


def trial(job: Job) -> str | None:
    """Fits and scores once on a sample, to catch bad parameters and unsuitable metrics."""
    estimator, target = job.estimator, job.data.target
    if hasattr(estimator, "__sklearn_tags__"):
        other_task = is_regressor if target.is_classes else is_classifier
        if other_task(estimator):
            return f"{type(estimator).__name__} does not do {target.task}. See dataset.task."
    if not type(estimator).__module__.startswith("sklearn.") or callable(job.scoring):
        return None  # A user's own code may crash, so only workers run it.
    rows = np.arange(len(target.values))[:: max(1, len(target.values) // 500)]
    if target.is_classes:
        rows = np.union1d(rows, np.unique(target.values, return_index=True)[1])
    few = job.data.table.take(rows, range(min(5, job.data.table.n_features)))
    X, y = one_hot(standardised(few)).matrix, target.values[rows]
    X = X + np.random.default_rng(0).normal(size=X.shape)  # The data itself is not on trial.
    step = "estimator"
    with warnings.catch_warnings(action="ignore"):
        try:
            model = clone(estimator).fit(X, y)
            model.predict(X[:1])
            step = f"scoring={job.metric}"
            check_scoring(model, job.scoring)(model, X, y)
        except (ValueError, TypeError, AttributeError) as error:
            return f"{step}: {explain(error).partition(': ')[2]}"
    return None
