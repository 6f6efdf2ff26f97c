"""The entropy selectors on large tables, beside their peers: `python benchmarks/filters.py`."""

from functools import partial

import numpy as np
from fast_select import mRMR
from fast_select.mutual_information import calculate_mi_single_pair
from sklearn import feature_selection as peers
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import featsweep as ours
from timing import best_time, show


def seconds(selector, X, y, budget=2):
    """The best time of a fit, after one on a small part has loaded the compiled code."""
    selector.fit(X[:200, :100], y[:200])
    return best_time(lambda: selector.fit(X, y), budget=budget)


def pair_by_pair(X, y):
    """fast-select's quickest public way to each feature's information."""
    return [calculate_mi_single_pair(column, y, backend="cpu") for column in X.T]


def entropy():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (2000, 10_000))
    y = (X[:, :5].sum(axis=1) + rng.normal(size=2000) > 5).astype(int)
    pair_by_pair(X[:, :1], y)
    for layout, data in ("int32 columns", np.asfortranarray(X, np.int32)), ("int64 rows", X):
        gain, peer = seconds(ours.InformationGain(), data, y), partial(pair_by_pair, data, y)
        show(f"InformationGain, {layout}: fast-select", gain, best_time(peer), 2)
    peer = best_time(lambda: peers.mutual_info_classif(X, y, discrete_features=True, n_jobs=-1), 1)
    show("InformationGain: `mutual_info_classif`", gain, peer, 2)
    picks = seconds(ours.MRMR(50), X, y)
    show("MRMR, 50 picks: `mutual_info_classif`, relevance only", picks, peer, 2)
    # It fills a features x features matrix, so all the columns would take 100 times as long.
    peer = seconds(mRMR(50, backend="cpu"), X[:, :1000], y)
    show("MRMR, 50 picks: fast-select, on a tenth of the columns", picks, peer, 2)

    X, y = make_classification(10_000, 100, n_informative=20, random_state=0)
    gappy, codes = np.where(rng.random(X.shape) < 0.1, np.nan, X), np.digitize(X, [-0.5, 0.5])
    for kind, data in ("numbers", X), ("three codes", codes), ("10% missing", gappy):
        tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
        times = seconds(ours.EntropyTree(), data, y), seconds(tree, data, y)
        show(f"EntropyTree, {kind}: `DecisionTreeClassifier`", *times, 1)


if __name__ == "__main__":
    entropy()
