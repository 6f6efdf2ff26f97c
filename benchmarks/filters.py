"""Times the filter and embedded selectors beside their peers, on all cores.

python benchmarks/filters.py [entropy] [wrapped]    both by default
python benchmarks/filters.py mrmr-peer              fast-select's mRMR at full size: minutes
python benchmarks/filters.py breadth                ours alone, on the public tables
"""

import sys
import warnings

import numpy as np
import pandas as pd
from fast_select import mRMR
from fast_select.mutual_information import calculate_mi_single_pair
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
from timing import PUBLIC_DATA, best_time, show

#: A wrapper may add 10%.
WRAPPED = 0.91


def snps(n_features):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (2000, n_features))
    return X, (X[:, :5].sum(axis=1) + rng.normal(size=2000) > 5).astype(int)


def seconds(selector, X, y):
    """The best time of a fit, after one on a small part has loaded the compiled code."""
    selector.fit(X[:200, :100], y[:200])
    return best_time(lambda: selector.fit(X, y), budget=2)


def entropy():
    X, y = snps(10_000)
    by_sklearn = best_time(
        lambda: peers.mutual_info_classif(X, y, discrete_features=True, n_jobs=-1), 1
    )
    for layout, data in ("int64 rows", X), ("int32 columns", np.asfortranarray(X, np.int32)):
        calculate_mi_single_pair(data[:, 0], y, backend="cpu")
        by_pairs = best_time(
            lambda data=data: [calculate_mi_single_pair(x, y, backend="cpu") for x in data.T]
        )
        gain = seconds(ours.InformationGain(), data, y)
        show(f"InformationGain, 2,000 x 10,000, {layout}: fast-select", gain, by_pairs, 2)
        if data is X:
            show("The same: `mutual_info_classif`", gain, by_sklearn, 2)
            picks = seconds(ours.MRMR(50), X, y)
            show(
                "MRMR(50), the same data: `mutual_info_classif`, relevance only",
                picks,
                by_sklearn,
                2,
            )
    mrmr_peer(1000)

    X, y = make_classification(10_000, 100, n_informative=20, random_state=0)
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    codes = np.digitize(X, [-0.5, 0.5])
    for kind, data in ("numbers", X), ("3 codes", codes), ("numbers, 10% missing", gappy):
        tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
        times = seconds(ours.EntropyTree(), data, y), seconds(tree, data, y)
        show(f"EntropyTree, 10,000 x 100 {kind}: `DecisionTreeClassifier`", *times, 1)


def mrmr_peer(n_features=10_000):
    X, y = snps(n_features)
    times = seconds(ours.MRMR(50), X, y), seconds(mRMR(50, backend="cpu"), X, y)
    show(f"MRMR(50), 2,000 x {n_features:,}: fast-select", *times, 2)


def compare(case, selector, X, y, peer):
    """`peer(fitted)` does the same work in scikit-learn."""
    time = seconds(selector, X, y)
    show(
        f"{case}, {len(X):,} x {X.shape[1]:,}",
        time,
        best_time(lambda: peer(selector), budget=2),
        WRAPPED,
    )


def wrapped(*only):
    warnings.simplefilter("ignore")
    X, y = make_classification(2000, 5000, n_informative=20, random_state=0)
    Z, z = make_regression(2000, 5000, n_informative=20, noise=100, random_state=0)
    counts, few, some, amounts = abs(X), X[:, :100].copy(), X[:, :500].copy(), Z[:, :500].copy()
    [(train, test)] = (split := ShuffleSplit(1, test_size=0.3, random_state=0)).split(X)
    forest = RandomForestClassifier(random_state=0, n_jobs=-1)
    logistic = {"l1_ratios": [1], "solver": "liblinear", "scoring": "neg_log_loss", "n_jobs": -1}
    cases = [
        ("ANOVA F", ours.Univariate(), X, y, lambda _: peers.SelectKBest().fit(X, y)),
        (
            "Chi-squared",
            ours.Univariate(test="chi2"),
            counts,
            y,
            lambda _: peers.SelectKBest(peers.chi2).fit(counts, y),
        ),
        (
            "Correlation",
            ours.Univariate(test="correlation"),
            Z,
            z,
            lambda _: peers.SelectKBest(peers.f_regression).fit(Z, z),
        ),
        (
            "Mutual information",
            ours.Univariate(test="mutual_information"),
            some,
            y,
            lambda _: peers.mutual_info_classif(some, y, n_jobs=-1),
        ),
        (
            "Lasso",
            ours.L1Selector(),
            amounts,
            z,
            lambda fitted: LassoCV(alphas=fitted.penalties_, n_jobs=-1).fit(scale(amounts), z),
        ),
        (
            "Lasso",
            ours.L1Selector(),
            Z,
            z,
            lambda fitted: LassoCV(alphas=fitted.penalties_, n_jobs=-1).fit(scale(Z), z),
        ),
        (
            "L1 logistic",
            ours.L1Selector(),
            some,
            y,
            lambda fitted: LogisticRegressionCV(
                Cs=1 / (fitted.penalties_ * len(y)), **logistic
            ).fit(scale(some), y),
        ),
        (
            "Ridge",
            ours.L2Selector(),
            amounts,
            z,
            lambda fitted: RidgeCV(fitted.penalties_).fit(scale(amounts), z),
        ),
        (
            "Ridge",
            ours.L2Selector(),
            Z,
            z,
            lambda fitted: RidgeCV(fitted.penalties_).fit(scale(Z), z),
        ),
        (
            "Forest impurity",
            ours.TreeImportance(random_state=0),
            some,
            y,
            lambda _: forest.fit(some, y).feature_importances_,
        ),
        (
            "Forest permutation",
            ours.TreeImportance(importance="permutation", cv=split),
            few,
            y,
            lambda _: permutation_importance(
                forest.fit(few[train], y[train]), few[test], y[test], n_repeats=3, n_jobs=-1
            ),
        ),
        (
            "RFE",
            ours.RFE(step=10),
            some,
            y,
            lambda _: peers.RFE(
                LogisticRegression(max_iter=1000), n_features_to_select=10, step=10
            ).fit(scale(some), y),
        ),
    ]
    for case in cases:
        if not only or case[0] in only:
            compare(*case)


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
    names = only or [
        "InformationGain",
        "EntropyTree",
        "Univariate",
        "MRMR",
        "L1Selector",
        "L2Selector",
        "TreeImportance",
        "RFE",
    ]
    print("| Table | " + " | ".join(names) + " |")
    for table, X, y in public_tables():
        times = [best_time(lambda: getattr(ours, name)().fit(X, y), 3, 1) for name in names]  # noqa: B023
        print(
            f"| {table}, {X.shape[0]:,} x {X.shape[1]:,} | "
            + " | ".join(f"{time * 1000:,.0f}" for time in times)
            + " |",
            flush=True,
        )


if __name__ == "__main__":
    suites = {"entropy": entropy, "wrapped": wrapped, "mrmr-peer": mrmr_peer, "breadth": breadth}
    if len(sys.argv) > 1:
        suites[sys.argv[1]](*sys.argv[2:])
    else:
        entropy()
        wrapped()
