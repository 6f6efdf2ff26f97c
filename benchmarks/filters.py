"""Times the filter and embedded selectors beside their peers, on all cores.

python benchmarks/filters.py                      entropy, then wrapped
python benchmarks/filters.py entropy
python benchmarks/filters.py wrapped [CASE ...]
python benchmarks/filters.py breadth [CLASS ...]  ours alone, on the public tables
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from fast_select import mRMR
from fast_select.mutual_information import calculate_mi_single_pair
from scipy import sparse
from scipy.io import loadmat
from sklearn import feature_selection as peers
from sklearn.datasets import load_wine, make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LassoCV, LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.model_selection import ShuffleSplit
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import featsweep as ours
from featsweep_algorithms import embedded, filters
from timing import PUBLIC_DATA, best_time, show

#: A wrapper may add 10%.
WRAPPED = 0.91
HOLD_OUT = ShuffleSplit(1, test_size=0.3, random_state=0)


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


# Each peer does the work of our fitted selector in scikit-learn.
def k_best(score):
    return lambda X, y, _: peers.SelectKBest(score).fit(X, y)


def mutual_information(X, y, _):
    peers.mutual_info_classif(X, y, n_jobs=-1)


def lasso(X, y, fitted):
    LassoCV(alphas=fitted.penalties_, n_jobs=-1).fit(scale(X), y)


def logistic(X, y, fitted):
    settings = {"l1_ratios": [1], "solver": "liblinear", "scoring": "neg_log_loss", "n_jobs": -1}
    LogisticRegressionCV(Cs=1 / (fitted.penalties_ * len(y)), **settings).fit(scale(X), y)


def ridge(X, y, fitted):
    RidgeCV(fitted.penalties_).fit(scale(X), y)


def impurity(X, y, _):
    return RandomForestClassifier(n_jobs=-1).fit(X, y).feature_importances_


def permutation(X, y, _):
    [(train, test)] = HOLD_OUT.split(X)
    forest = RandomForestClassifier(n_jobs=-1).fit(X[train], y[train])
    permutation_importance(forest, X[test], y[test], n_repeats=3, n_jobs=-1)


def elimination(X, y, fitted):
    model = LogisticRegression(max_iter=1000)
    peers.RFE(model, n_features_to_select=10, step=fitted.step).fit(scale(X), y)


def wrapped(*only):
    warnings.simplefilter("ignore")
    X, y = make_classification(2000, 5000, n_informative=20, shuffle=False, random_state=0)
    Z, z = make_regression(2000, 5000, n_informative=20, noise=100, shuffle=False, random_state=0)
    mixed = np.random.default_rng(0).permutation(2000)
    X, y = X[mixed], y[mixed]
    few, some, amounts = X[:, :100].copy(), X[:, :500].copy(), Z[:, :500].copy()
    words = sparse.csr_array(np.where(X > 2, X, 0))
    univariate, shuffled = ours.Univariate, {"importance": "permutation", "cv": HOLD_OUT}
    for case, selector, peer, data, target in [
        ("ANOVA F", univariate(), k_best(peers.f_classif), X, y),
        ("ANOVA F", univariate(), k_best(peers.f_classif), *load_wine(return_X_y=True)),
        ("Chi-squared", univariate(test="chi2"), k_best(peers.chi2), abs(X), y),
        ("Chi-squared, sparse", univariate(test="chi2"), k_best(peers.chi2), words, y),
        ("Correlation", univariate(test="correlation"), k_best(peers.f_regression), Z, z),
        ("Mutual information", univariate(test="mutual_information"), mutual_information, some, y),
        ("Lasso", ours.L1Selector(), lasso, amounts, z),
        ("Lasso", ours.L1Selector(), lasso, Z, z),
        ("L1 logistic", ours.L1Selector(), logistic, some, y),
        ("Ridge", ours.L2Selector(), ridge, amounts, z),
        ("Ridge", ours.L2Selector(), ridge, Z, z),
        ("Forest impurity", ours.TreeImportance(), impurity, some, y),
        ("Forest permutation", ours.TreeImportance(**shuffled), permutation, few, y),
        ("RFE", ours.RFE(step=10), elimination, some, y),
    ]:
        if not only or case in only:
            # Both sides start worker processes for this one, and need longer to get warm.
            budget = 15 if peer is mutual_information else 3
            time = seconds(selector, data, target, budget)
            by_peer = best_time(partial(peer, data, target, selector), budget=budget)
            show(f"{case}, {data.shape[0]:,} x {data.shape[1]:,}", time, by_peer, WRAPPED)


def public_tables():
    melon = pd.read_csv(PUBLIC_DATA / "watermelon" / "watermelon_3.0.csv", index_col=0)
    yield "watermelon", melon.iloc[:, :-1], melon.iloc[:, -1]
    yield "wine", *load_wine(return_X_y=True)
    titanic = pd.read_csv(PUBLIC_DATA / "uci" / "titanic_train.csv")
    yield "titanic", titanic.drop(columns=["Survived", "Name"]), titanic.Survived
    for name in "madelon", "lymphoma", "ORL":
        file = loadmat(PUBLIC_DATA / "wide" / f"{name}.mat")
        yield name, file["X"], file["Y"].ravel().astype(str)
    for name in "epi2way_missing_50", "epi2way_10000feat":
        frame = pd.read_csv(PUBLIC_DATA / "gametes" / f"{name}.txt.gz", sep="\t")
        yield name, frame.drop(columns="Class").to_numpy(), frame.Class


def breadth(*only):
    """Milliseconds for one fit with default settings."""
    names = only or sorted({*filters.__all__, *embedded.__all__} - {"Foreign"})
    print("| Table |", " | ".join(names), "|")
    for table, X, y in public_tables():
        times = [best_time(partial(getattr(ours, name)().fit, X, y), 3, 2) for name in names]
        cells = " | ".join(f"{time * 1000:,.0f}" for time in times)
        print(f"| {table}, {X.shape[0]:,} x {X.shape[1]:,} | {cells} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        {"entropy": entropy, "wrapped": wrapped, "breadth": breadth}[sys.argv[1]](*sys.argv[2:])
    else:
        entropy()
        wrapped()
